#pragma once

#include <sys/types.h>

#include <functional>
#include <map>
#include <string>
#include <variant>
#include <vector>

#include "controller/effects.h"
#include "loop/loop.h"
#include "protocol/policy.pb.h"
#include "worker/threads.h"

namespace roost::daemon {

/// A user id of this machine's, or the name that a submit host vouches for.
using Who = std::variant<uid_t, std::string>;

/// Finds out who a user is. The user database may hang, so each user's look-up has a thread of its own.
/// Nothing is remembered: an answer comes from a look-up that began after the question.
class Askers {
 public:
  /// Or why they are not served.
  using Verdict = std::variant<controller::Asker, std::string>;
  using OnVerdict = std::function<void(controller::Caller, const Verdict&)>;

  /// A personal pool serves its owner alone, and answers at once. The policy must outlive this.
  Askers(Loop& loop, bool is_shared, const protocol::Policy& policy, OnVerdict on_verdict);

  void identify(controller::Caller caller, const Who& who);
  void withdraw(controller::Caller caller, const Who& who);

 private:
  void look_up(const Who& who);
  void await_outcomes();

  const protocol::Policy& policy_;
  OnVerdict on_verdict_;
  std::optional<controller::Asker> owner_;
  /// For each look-up that is under way, those who came too late for it.
  std::map<Who, std::vector<controller::Caller>> latecomers_;
  worker::Threads threads_;
  Descriptor outcomes_;
};

}  // namespace roost::daemon

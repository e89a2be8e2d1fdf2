#pragma once

#include <map>
#include <vector>

#include "controller/effects.h"
#include "protocol/client.pb.h"

namespace roost::controller {

/// The callers who follow a set and its children, as a DAG's driver does, and what each has yet to be told.
/// None of it is stored: whoever has missed something lists the jobs.
class Followers {
 public:
  /// The caller now waits for an answer.
  void ask(Caller caller, SetId set);
  void forget(Caller caller) { followers_.erase(caller); }
  /// Jobs of the set have a record in place of the one `before`, or are new and do not begin by waiting.
  void note(const protocol::SetInfo& set, const protocol::Stretch& jobs,
            const protocol::JobRecord* before = nullptr);
  bool empty() const { return followers_.empty(); }

  std::vector<Answer> take_answers();

 private:
  struct Follower {
    SetId set = 0;
    protocol::JobPage news;
    std::size_t bytes = 0;
    bool is_waiting = false, has_missed = true;
  };
  std::map<Caller, Follower> followers_;
};

}  // namespace roost::controller

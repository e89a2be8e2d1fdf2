#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "protocol/agent.pb.h"
#include "protocol/client.pb.h"
#include "store/contents.h"

namespace roost::controller {

/// Whoever waits for the answer to a request.
enum class Caller : std::uint64_t {};

/// Who a caller is, as the kernel and the user database say.
struct Asker {
  std::string name;
  bool is_administrator = false;
  /// False for root and the system's accounts in a shared install, unless a setting names them.
  bool may_run_jobs = true;

  /// Whether they may change that user's jobs, and see their environments.
  bool speaks_for(const std::string& owner) const { return is_administrator || name == owner; }
};

struct Answer {
  Caller caller;
  protocol::Reply reply;
  /// Entries of the outbox that must be in their logs before the caller hears this.
  std::vector<std::uint64_t> log_entries;
};

/// A request that takes something from the store. A retry comes back through Controller::on_recalled.
struct Lookup {
  Caller caller;
  Asker asker;
  protocol::Request request;
};

/// What the controller has decided. Nothing else here may be acted on until the changes are on disk.
struct Effects {
  store::Changes changes;
  std::vector<Lookup> lookups;
  /// Sets that jobs depend on, whose history comes back through Controller::on_outcomes.
  std::vector<SetId> outcomes_wanted;
  std::vector<Answer> answers;
  std::vector<protocol::AgentOrder> orders;
  /// What administrators have done.
  std::vector<std::string> journal_lines;
};

}  // namespace roost::controller

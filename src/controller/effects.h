#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "protocol/agent.pb.h"
#include "protocol/client.pb.h"
#include "store/contents.h"

namespace roost::ads {
class JobAds;
}

namespace roost::protocol {
class Voyage;
class VoyageReport;
}  // namespace roost::protocol

namespace roost::controller {

/// Whoever waits for the answer to a request.
enum class Caller : std::uint64_t {};

/// Who a caller is, as the kernel and the user database say.
struct Asker {
  std::string name;
  bool is_administrator = false;
  /// False for root and the system's accounts in a shared install, unless a setting names them.
  bool may_run_jobs = true;
  /// The member that they ask from. Empty on the controller's own machine.
  std::string node;

  /// Whether they may change that user's jobs, and see their environments.
  bool speaks_for(const std::string& owner) const { return is_administrator || name == owner; }
};

/// Who writes a log, as the outbox names them. `node` is empty for the controller's own machine.
inline std::string log_writer(const std::string& node, const std::string& user) {
  return node.empty() ? user : node + '/' + user;
}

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
  /// What the store cannot know, as of the changes that it comes with.
  std::vector<protocol::Charge> live_charges;
  std::optional<protocol::Trace> live_trace;
};

/// A job whose latest run is to start.
struct Start {
  std::shared_ptr<const ads::JobAds> ads;
  /// The ranks of a gang share it.
  std::shared_ptr<const protocol::Stretch> job;
  std::uint32_t rank = 0;
};

/// What the controller has decided. Nothing else here may be acted on until the changes are on disk.
struct Effects {
  store::Changes changes;
  std::vector<Lookup> lookups;
  /// Sets that jobs depend on, whose history comes back through Controller::on_outcomes.
  std::vector<SetId> outcomes_wanted;
  std::vector<Answer> answers;
  /// Controller::orders_for makes orders of them, which go before the others.
  std::vector<Start> starts;
  std::vector<protocol::AgentOrder> orders;
  /// Members whose pipes must be closed: they have been removed, or declared dead.
  std::vector<std::string> nodes_given_up;
  /// Each is answered through Controller::on_voyage. Its tickets lack addresses, and have only the secret of
  /// their tokens.
  std::vector<std::shared_ptr<const protocol::Voyage>> voyages;
  /// What administrators have done.
  std::vector<std::string> journal_lines;
};

}  // namespace roost::controller

#include "cli/whereabouts.h"

#include <algorithm>

#include <fmt/core.h>

#include "ads/gangs.h"
#include "cli/wording.h"

namespace roost::cli {
namespace {

const protocol::Run& run_on(const protocol::JobRecord& record, const client::NodeStatus& node) {
  const auto mate = std::ranges::find(record.mates(), node.node().name(), &protocol::Run::node);
  return mate == record.mates().end() ? record.run() : *mate;
}

}  // namespace

std::vector<std::string> nodes_of_run(const protocol::JobRecord& record) {
  return record.has_run() ? ads::nodes_of(record) : std::vector<std::string>{};
}

std::string short_place(const protocol::JobRecord& record) {
  const std::size_t count = nodes_of_run(record).size();
  return count > 1 ? fmt::format("{}+{}", record.run().node(), count - 1) : record.run().node();
}

std::string loss_of(const protocol::JobRecord& record) {
  const protocol::Run& run = record.run();
  if (!run.lost_because().empty()) return run.lost_because();
  switch (run.state().interruption()) {
    case launch::RunState::LEASE_EXPIRED:
      return fmt::format("{} had no contact with the controller until the job's lease ran out", run.node());
    case launch::RunState::LOST:
      return fmt::format("{} went down, or the job's supervisor was killed", run.node());
    default: return "";
  }
}

std::int64_t lease_end(const protocol::Run& run, const client::NodeStatus& node) {
  const std::int64_t first_end = node.standing().leases_end_at();
  if (first_end == 0) return 0;
  // The node's leases all count from one contact.
  std::int64_t shortest_ms = run.limits().lease_ms();
  for (const protocol::Stretch& job : node.runs())
    shortest_ms = std::min(shortest_ms, job.record().run().limits().lease_ms());
  return first_end + run.limits().lease_ms() - shortest_ms;
}

std::string contact_warning(const protocol::JobRecord& record, const client::NodeStatus& node, Time now) {
  const std::int64_t last = node.standing().contact().at(), end = lease_end(run_on(record, node), node);
  const std::string lost = fmt::format("there has been no contact with {}{}", node.node().name(),
                                       last == 0 ? "" : " for " + format_elapsed(now - from_millis(last)));
  if (node.node().has_tenancy())
    return lost + "; the job waits again if the cluster confirms that the allocation has ended";
  const std::string limit = end == 0 ? "when its lease ends"
                                     : fmt::format("when its lease ends in {} ({})",
                                                   format_elapsed(from_millis(end) - now), format_time(end));
  const bool is_to_run = record.phase() == protocol::RUNNING || record.phase() == protocol::SUSPENDED;
  if (is_to_run && !record.run().has_stop_order() && record.run().lost_because().empty())
    return fmt::format("{}; the job carries on, and without contact is queued again {}", lost, limit);
  return fmt::format("{}; the job is stopped once there is, or {}", lost, limit);
}

}  // namespace roost::cli

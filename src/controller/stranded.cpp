// A run that must fetch its files waits for its submit host. If that stays away, the rest of its set would
// come to wait likewise on every slot of the pool. So the run gives way, and its set waits in the queue.
#include <algorithm>

#include <fmt/core.h>

#include "controller/commands.h"
#include "controller/controller.h"

namespace roost::controller {
namespace {

/// Longer than a restart of a daemon takes, since inputs that have arrived go with the run.
constexpr Duration patience = std::chrono::minutes{1};

}  // namespace

bool Controller::is_away(const std::string& node) const {
  return members_.find(node) != nullptr && !nodes_.all().at(node).is_connected;
}

void Controller::expect_stranded_runs(Time now) {
  if (!stranded_due_) stranded_due_ = now + patience / 4;
}

void Controller::recall_stranded_runs(Time now) {
  stranded_due_.reset();
  for (const JobId id : live_runs_.jobs()) {
    const protocol::Run& run = queue_.record(id).run();
    const std::string& host = submit_host(*queue_.find_set(id.set));
    if (run.state().stage() != launch::RunState::STAGING_IN || run.has_stop_order() || !is_away(host))
      continue;
    expect_stranded_runs(now);
    const Time waits_since = from_millis(std::max(run.started_at(), nodes_.find(host)->contact.at()));
    // On a node that is away too, it may have been running for long.
    if (now - waits_since < patience || is_away(run.node())) continue;
    Change change{queue_.job(id), now};
    if (!vacate(change)) continue;
    change.run().mutable_after_stop(0)->mutable_evicted()->set_reason(
        fmt::format("Its files are on {}, which is out of contact", host));
    if (stranded_sets_.insert(id.set).second) note_node_change(host, now);
    apply(std::move(change));
  }
}

void Controller::forget_stranded_sets() {
  std::erase_if(stranded_sets_, [&](SetId id) {
    const protocol::SetInfo* set = queue_.find_set(id);
    return set == nullptr || !is_away(submit_host(*set));
  });
}

}  // namespace roost::controller

// A run that must fetch its files waits for its submit host. If that stays away, the rest of its set would
// come to wait likewise on every slot of the pool. So the run gives way, and its set waits in the queue.
#include <utility>

#include <fmt/core.h>

#include "controller/commands.h"
#include "controller/controller.h"

namespace roost::controller {
namespace {

/// Together longer than a restart of a daemon takes, since inputs that have arrived go with the run. Looks
/// are counted, and not time, since the calendar can step and a run's node can be silent for a part of it.
constexpr Duration between_looks = std::chrono::seconds{15};
constexpr int looks_of_patience = 4;

}  // namespace

bool Controller::is_away(const std::string& node) const {
  return members_.find(node) != nullptr && !nodes_.all().at(node).is_connected;
}

void Controller::expect_stranded_runs(Time now) {
  if (!stranded_due_) stranded_due_ = now + between_looks;
}

void Controller::recall_stranded_runs(Time now) {
  stranded_due_.reset();
  std::map<std::uint64_t, int> earlier_looks = std::exchange(stranded_runs_, {});
  for (const JobId id : live_runs_.jobs()) {
    const protocol::Run& run = queue_.record(id).run();
    const std::string& host = submit_host(*queue_.find_set(id.set));
    if (run.state().stage() != launch::RunState::STAGING_IN || run.has_stop_order() || !is_away(host))
      continue;
    expect_stranded_runs(now);
    if (is_away(run.node())) continue;  // It may have been running for long.
    const int looks = stranded_runs_[run.state().run()] = earlier_looks[run.state().run()] + 1;
    if (looks < looks_of_patience) continue;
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

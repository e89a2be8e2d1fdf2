#include "controller/live_runs.h"

#include "protocol/phases.h"
#include "protocol/ranges.h"

namespace roost::controller {

std::vector<const protocol::Run*> runs_of(const protocol::JobRecord& record) {
  std::vector<const protocol::Run*> runs{&record.run()};
  for (const protocol::Run& mate : record.mates()) runs.push_back(&mate);
  return runs;
}

bool LiveRuns::update(const protocol::Stretch& job) {
  const protocol::Run& run = job.record().run();
  const launch::Confinement& confinement = run.confinement();
  const RunId id{run.state().run()};
  if (protocol::has_live_run(job.record())) {
    if (!runs_.emplace(id, protocol::first_job(job)).second) return false;
    by_node_[run.node()].insert(id);
    children_.emplace(run.node(), run.slot(), run.child());
    if (confinement.is_pinned())
      pinned_cpus_[run.node()].insert(confinement.cpus().begin(), confinement.cpus().end());
    return false;
  }
  if (runs_.erase(id) == 0) return false;
  by_node_[run.node()].erase(id);
  children_.erase({run.node(), run.slot(), run.child()});
  if (confinement.is_pinned()) {
    for (const std::uint32_t cpu : confinement.cpus()) pinned_cpus_[run.node()].erase(cpu);
  }
  return true;
}

std::optional<JobId> LiveRuns::job_of(RunId run) const {
  const auto found = runs_.find(run);
  if (found == runs_.end()) return std::nullopt;
  return found->second;
}

std::vector<JobId> LiveRuns::jobs() const {
  std::vector<JobId> jobs;
  jobs.reserve(runs_.size());
  for (const auto& [run, job] : runs_) jobs.push_back(job);
  return jobs;
}

std::vector<RunId> LiveRuns::on(const std::string& node) const {
  const auto found = by_node_.find(node);
  if (found == by_node_.end()) return {};
  return {found->second.begin(), found->second.end()};
}

std::uint32_t LiveRuns::free_child(const std::string& node, std::uint32_t slot) const {
  std::uint32_t child = 1;
  for (auto taken = children_.lower_bound({node, slot, child});
       taken != children_.end() && *taken == std::tie(node, slot, child); ++taken)
    ++child;
  return child;
}

}  // namespace roost::controller

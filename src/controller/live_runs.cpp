#include "controller/live_runs.h"

#include "ads/gangs.h"
#include "protocol/phases.h"
#include "protocol/ranges.h"

namespace roost::controller {

std::vector<const protocol::Run*> runs_of(const protocol::JobRecord& record) {
  std::vector<const protocol::Run*> runs{&record.run()};
  for (const protocol::Run& mate : record.mates()) runs.push_back(&mate);
  return runs;
}

bool LiveRuns::update(const protocol::Stretch& job) {
  const protocol::JobRecord& record = job.record();
  const RunId first{record.run().state().run()};
  const bool is_live = protocol::has_live_run(record);
  const bool is_new = is_live && jobs_.emplace(first, protocol::first_job(job)).second;
  if (!is_live && jobs_.erase(first) == 0) return false;
  for (int rank = 0; rank < ads::ranks_of(record); ++rank) {
    const protocol::Run& run = ads::run_of(record, rank);
    const RunId id{run.state().run()};
    if (is_new) book(run);
    if (!is_live) release(run);
    if (has_ended(run)) {
      if (runs_.erase(id) > 0) by_node_[run.node()].erase(id);
    } else if (is_new) {
      runs_.emplace(id, Rank{protocol::first_job(job), rank});
      by_node_[run.node()].insert(id);
    }
  }
  return !is_live;
}

void LiveRuns::book(const protocol::Run& run) {
  children_.emplace(run.node(), run.slot(), run.child());
  if (const launch::Confinement& confinement = run.confinement(); confinement.is_pinned())
    pinned_cpus_[run.node()].insert(confinement.cpus().begin(), confinement.cpus().end());
}

void LiveRuns::release(const protocol::Run& run) {
  children_.erase({run.node(), run.slot(), run.child()});
  if (!run.confinement().is_pinned()) return;
  for (const std::uint32_t cpu : run.confinement().cpus()) pinned_cpus_[run.node()].erase(cpu);
}

std::optional<LiveRuns::Rank> LiveRuns::find(RunId run) const {
  const auto found = runs_.find(run);
  if (found == runs_.end()) return std::nullopt;
  return found->second;
}

std::optional<JobId> LiveRuns::job_of(RunId run) const {
  const std::optional<Rank> found = find(run);
  return found ? std::optional{found->job} : std::nullopt;
}

std::vector<JobId> LiveRuns::jobs() const {
  std::vector<JobId> jobs;
  jobs.reserve(jobs_.size());
  for (const auto& [run, job] : jobs_) jobs.push_back(job);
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

#include "controller/bookings.h"

#include "protocol/phases.h"
#include "protocol/ranges.h"

namespace roost::controller {

bool Bookings::update(const protocol::Stretch& job) {
  const protocol::Run& run = job.record().run();
  const RunId id{run.state().run()};
  if (protocol::has_live_run(job.record())) {
    if (runs_.emplace(id, protocol::first_job(job)).second && run.slot() != 0)
      slots_[run.slot()] = run.booked();
    return false;
  }
  if (runs_.erase(id) == 0) return false;
  slots_.erase(run.slot());
  return true;
}

std::optional<JobId> Bookings::job_of(RunId run) const {
  const auto found = runs_.find(run);
  if (found == runs_.end()) return std::nullopt;
  return found->second;
}

std::vector<JobId> Bookings::jobs() const {
  std::vector<JobId> jobs;
  jobs.reserve(runs_.size());
  for (const auto& [run, job] : runs_) jobs.push_back(job);
  return jobs;
}

ads::Resources Bookings::free_on(const protocol::Node& node) const {
  ads::Resources free = node.resources();
  for (const auto& [slot, booked] : slots_) ads::subtract(free, booked);
  return free;
}

std::uint32_t Bookings::lowest_free_slot() const {
  std::uint32_t number = 1;
  for (auto slot = slots_.begin(); slot != slots_.end() && slot->first == number; ++slot) ++number;
  return number;
}

}  // namespace roost::controller

#include "simulator/history.h"

#include <algorithm>

#include <fmt/core.h>

#include "ads/prerequisites.h"
#include "client/jobs.h"
#include "controller/origin.h"
#include "scheduler/scheduler.h"

namespace roost::simulator {

Workload read_history(client::Pool& real, const Pool& simulated) {
  const scheduler::Scheduler scheduler{simulated.policy, simulated.nodes};
  Workload workload;
  std::map<std::string, std::shared_ptr<const classad::Ad>> ads_by_signature;

  const auto add = [&](const protocol::Stretch& jobs, const protocol::SetInfo& set, const ads::JobAds& ads) {
    const protocol::JobRecord& record = jobs.record();
    if (!record.has_run()) {
      workload.dropped["never ran"] += jobs.count();
      return true;
    }
    if (workload.jobs.size() + jobs.count() > most_jobs) {
      throw std::runtime_error{fmt::format("the history has over {} jobs", most_jobs)};
    }
    // The rest of the record is hindsight.
    protocol::JobRecord before_it_ran;
    *before_it_ran.mutable_edits() = record.edits();
    for (std::uint32_t proc = jobs.first(); proc < protocol::end_of(jobs); ++proc) {
      Job job{.id = {set.id(), proc},
              .name = to_string(JobId{set.id(), proc}),
              .origin = controller::origin_of(set),
              .submitted = from_millis(set.submitted_at()),
              .run_time = std::max(Duration{record.wall_ms()}, Duration{1}),
              .runs_its_course = record.phase() != protocol::CANCELLED};
      classad::Ad ad = ads.ad(proc, before_it_ran);
      for (const ads::Prerequisite& prerequisite : ads::prerequisites_of(ad)) {
        // A replay knows only of waiting for the end of earlier jobs.
        if (prerequisite.jobs && prerequisite.jobs->set <= set.id() &&
            prerequisite.awaits != ads::Awaits::start)
          job.after.push_back(*prerequisite.jobs);
      }
      auto& shared = ads_by_signature[signature(job.id, job.origin, ad, scheduler.attributes_read(ad))];
      if (!shared) shared = std::make_shared<classad::Ad>(std::move(ad));
      job.ad = shared;
      workload.jobs.push_back(std::move(job));
    }
    return true;
  };
  client::for_each_stretch_with_ads(real, client::Listing::history_oldest_first, {}, add);
  std::ranges::sort(workload.jobs, {}, &Job::id);
  return workload;
}

}  // namespace roost::simulator

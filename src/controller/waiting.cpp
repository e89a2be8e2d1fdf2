#include "controller/waiting.h"

#include "ads/values.h"
#include "protocol/phases.h"

namespace roost::controller {
namespace {

constexpr int ads_per_slice = 500;

/// A job that was released while its run was still being stopped waits for that too.
bool may_start(const protocol::JobRecord& record) {
  return record.phase() == protocol::WAITING && !protocol::has_live_run(record);
}

}  // namespace

void Waiting::reset(const Queue& queue, std::vector<std::string> matched_attributes) {
  matched_attributes_ = std::move(matched_attributes);
  line_ = {};
  const std::vector<protocol::Range> everything = queue.everything();
  unsorted_.assign(everything.begin(), everything.end());
}

void Waiting::update(const protocol::Stretch& jobs) {
  line_.remove(protocol::first_job(jobs), jobs.count());
  if (may_start(jobs.record())) unsorted_.push_back(protocol::range_of(jobs));
}

void Waiting::sort_some(Queue& queue) {
  for (int made = 0; made < ads_per_slice && !unsorted_.empty(); ++made) {
    protocol::Range& rest = unsorted_.front();
    const auto jobs = queue.first_in(rest);
    rest.first = jobs ? protocol::end_of(*jobs) : rest.end;
    if (jobs && may_start(jobs->record())) {
      const auto ads = queue.ads(rest.set);
      const classad::Ad job = ads->ad(jobs->first(), jobs->record());
      const ads::Dependencies matched = ads::dependencies(job, matched_attributes_);
      std::vector<std::string> read = matched.attributes;
      read.emplace_back("JobPrio");
      const std::uint32_t count = ads->alike(*jobs, jobs->first(), job, std::move(read));
      line_.add({ads::integer_of(job, "JobPrio").value_or(0), protocol::first_job(*jobs)}, count, job,
                matched);
      rest.first = jobs->first() + count;
    }
    if (rest.first >= rest.end) unsorted_.pop_front();
  }
}

}  // namespace roost::controller

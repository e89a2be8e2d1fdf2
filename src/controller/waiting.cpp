#include "controller/waiting.h"

#include "controller/commands.h"
#include "protocol/phases.h"
#include "text/strings.h"

namespace roost::controller {
namespace {

constexpr int ads_per_slice = 500;

/// A job that was released while its run was still being stopped waits for that too.
bool may_start(const protocol::JobRecord& record) {
  return record.phase() == protocol::WAITING && !protocol::has_live_run(record);
}

}  // namespace

scheduler::Origin origin_of(const protocol::SetInfo& set) {
  // The first argument that is no flag counts too, since `python` or `sh -c` says little. Numbers are taken
  // for a sweep's.
  std::string program;
  for (const std::string_view word : text::split(set.command(), " ")) {
    const bool is_last = !program.empty() && !word.starts_with('-');
    program.append(word).push_back(' ');
    if (is_last) break;
  }
  std::erase_if(program, text::is_digit);
  return {set.owner(), set.id(), set.job_count() > 1, std::move(program)};
}

void Waiting::start_over(const Queue& queue) {
  unsorted_.clear();
  look_again_at(queue.everything());
}

void Waiting::note(const protocol::Stretch& jobs) {
  if (may_start(jobs.record())) unsorted_.push_back(protocol::range_of(jobs));
}

std::vector<Change> Waiting::sort_some(Queue& queue, Dependents& dependents, scheduler::Scheduler& scheduler,
                                       Time now) {
  std::vector<Change> doomed;
  // A range may be here twice, so the queue must hear of a cancelling before we go on.
  for (int made = 0; made < ads_per_slice && !unsorted_.empty() && doomed.empty(); ++made) {
    protocol::Range& rest = unsorted_.front();
    auto jobs = queue.first_in(rest);
    if (jobs && may_start(jobs->record())) {
      const auto ads = queue.ads(rest.set);
      const classad::Ad job = ads->ad(jobs->first(), jobs->record());
      std::vector<std::string> read = scheduler.attributes_read(job).attributes;
      read.insert(read.end(), {std::string{ads::after_success}, std::string{ads::after_any_end}});
      jobs->set_count(ads->alike(*jobs, jobs->first(), job, std::move(read)));

      const auto [failure, must_wait] =
          dependents.check(protocol::range_of(*jobs), ads::prerequisites_of(job), queue);
      if (failure) {
        cancel(doomed.emplace_back(*jobs, now), *failure);
      } else if (!must_wait) {
        const Time since = from_millis(jobs->record().phase_since());
        scheduler.add_waiting(
            {protocol::first_job(*jobs), jobs->count(), origin_of(*queue.find_set(rest.set)), since}, job,
            now);
      }
    }
    rest.first = jobs ? protocol::end_of(*jobs) : rest.end;
    if (rest.first >= rest.end) unsorted_.pop_front();
  }
  return doomed;
}

}  // namespace roost::controller

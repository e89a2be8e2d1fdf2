#include "controller/needs.h"

#include <algorithm>
#include <set>
#include <vector>

#include <fmt/core.h>

#include "ads/prerequisites.h"
#include "controller/refusal.h"
#include "controller/rota.h"
#include "controller/shorten.h"
#include "protocol/phases.h"
#include "text/printable.h"

namespace roost::controller {
namespace {

using protocol::Range;

constexpr std::uint64_t steps_for_a_search = 10 * steps_per_slice;

bool overlap(const Range& a, const Range& b) { return a.set == b.set && a.first < b.end && b.first < a.end; }

/// Follows what jobs wait for, and looks at no range twice.
class Search {
 public:
  Search(Queue& queue, Range goal) : queue_{queue}, goal_{goal} {}

  bool reaches_goal_from(const Range& start) {
    for (add(start); !pending_.empty() && tally_.steps() < steps_for_a_search;) {
      const Range range = pending_.back();
      pending_.pop_back();
      if (overlap(range, goal_)) return true;
      follow_first_of(range);
    }
    return false;
  }

 private:
  void add(const Range& range) {
    if (seen_.insert(range).second) pending_.push_back(range);
  }

  void follow_first_of(const Range& range) {
    const std::optional<protocol::Stretch> jobs = queue_.first_in(range);
    if (!jobs) return;
    const auto ads = queue_.ads(range.set);
    const classad::Ad job = ads->ad(jobs->first(), jobs->record());
    add({range.set, jobs->first() + ads->alike(*jobs, jobs->first(), job, ads::prerequisite_attributes()),
         range.end});
    if (protocol::is_finished(jobs->record().phase())) return;
    for (const ads::Prerequisite& needed : ads::prerequisites_of(job)) {
      if (needed.jobs) add(*needed.jobs);
    }
  }

  Queue& queue_;
  Range goal_;
  classad::Tally tally_;
  std::vector<Range> pending_;
  std::set<Range> seen_;
};

}  // namespace

void note_needs(const ads::JobAds& ads, const protocol::Stretch& jobs, store::Changes& changes) {
  const auto note = [&](const std::vector<ads::Prerequisite>& prerequisites) {
    for (const ads::Prerequisite& needed : prerequisites) {
      if (needed.jobs && needed.jobs->set != jobs.set()) changes.needs.emplace(jobs.set(), needed.jobs->set);
    }
    return true;
  };
  for (std::uint32_t proc = jobs.first(); proc < protocol::end_of(jobs);) {
    const classad::Ad job = ads.ad(proc, jobs.record());
    note(ads::prerequisites_of(job));
    const std::uint32_t alike = ads.alike(jobs, proc, job, ads::prerequisite_attributes());
    proc +=
        alike > 1 ? alike : 1 + ads::take_followers(ads, job, proc, protocol::end_of(jobs) - proc - 1, note);
  }
}

bool has_edited_needs(const protocol::JobRecord& record) {
  return std::ranges::any_of(record.edits(), ads::is_prerequisite_attribute, &protocol::Attribute::name);
}

void check_edited_needs(const protocol::Stretch& jobs, Queue& queue, SetId next_set) {
  const auto ads = queue.ads(jobs.set());
  const classad::Ad job = ads->ad(jobs.first(), jobs.record());
  const std::uint32_t alike = ads->alike(jobs, jobs.first(), job, ads::prerequisite_attributes());
  Search search{queue, {jobs.set(), jobs.first(), jobs.first() + alike}};
  for (const ads::Prerequisite& needed : ads::prerequisites_of(job)) {
    const std::string named = text::printable(shorten(needed.text));
    if (!needed.jobs || needed.jobs->set >= next_set)
      throw Refusal{fmt::format("there is no job {} to wait for", named)};
    if (search.reaches_goal_from(*needed.jobs)) {
      throw Refusal{fmt::format("job {} cannot wait for {}, as it would then wait for itself",
                                to_string(protocol::first_job(jobs)), named)};
    }
  }
}

}  // namespace roost::controller

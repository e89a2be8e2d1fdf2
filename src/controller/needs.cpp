#include "controller/needs.h"

#include <algorithm>

#include "ads/prerequisites.h"
#include "text/strings.h"

namespace roost::controller {

void note_needs(const ads::JobAds& ads, const protocol::Stretch& jobs, store::Changes& changes) {
  for (std::uint32_t proc = jobs.first(); proc < protocol::end_of(jobs);) {
    const classad::Ad job = ads.ad(proc, jobs.record());
    for (const ads::Prerequisite& needed : ads::prerequisites_of(job)) {
      if (needed.jobs && needed.jobs->set < jobs.set()) changes.needs.emplace(jobs.set(), needed.jobs->set);
    }
    proc += ads.alike(jobs, proc, job, {std::string{ads::after_success}, std::string{ads::after_any_end}});
  }
}

bool has_edited_needs(const protocol::JobRecord& record) {
  return std::ranges::any_of(record.edits(), [](const protocol::Attribute& edit) {
    return text::equal_ignoring_case(edit.name(), ads::after_success) ||
           text::equal_ignoring_case(edit.name(), ads::after_any_end);
  });
}

}  // namespace roost::controller

#include "controller/portion.h"

#include <algorithm>

#include "ads/prerequisites.h"
#include "classad/evaluate.h"
#include "controller/rota.h"

namespace roost::controller {

std::uint32_t portion_of(const ads::JobAds& ads, const protocol::Stretch& jobs) {
  if (jobs.count() == 1) return 1;
  const classad::Tally tally;
  const classad::Ad first = ads.ad(jobs.first(), jobs.record());
  std::vector<std::string> read = ads::prerequisite_attributes();
  read.insert(read.end(), {"UserLog", "DAGManNodesLog", "DAGManNodesMask", "SubmitEventNotes",
                           "SubmitEventUserNotes", "Iwd"});
  for (const std::string& attribute : read) classad::evaluate(attribute, {.my = &first});  // For its price.
  const std::uint64_t alike = ads.alike(jobs, jobs.first(), first, std::move(read));
  const std::uint64_t affordable = steps_per_slice / 2 / (tally.steps() + 1);
  return static_cast<std::uint32_t>(std::min<std::uint64_t>(std::max(alike, affordable), jobs.count()));
}

}  // namespace roost::controller

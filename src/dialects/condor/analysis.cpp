#include "dialects/condor/analysis.h"

#include <algorithm>

#include <fmt/core.h>

#include "ads/slot_ads.h"
#include "client/refusals.h"
#include "dialects/condor/terms.h"
#include "model/codes.h"
#include "text/printable.h"

namespace roost::condor {
namespace {

std::string verdict(const classad::Ad& job, const protocol::PoolInfo& pool) {
  const classad::Context context = context_of(job);
  switch (JobStatus{integer_of("JobStatus", context)}) {
    case JobStatus::running: return "Job is running.";
    case JobStatus::suspended: return "Job is suspended.";
    case JobStatus::removed: return "Job is removed.";
    case JobStatus::completed: return "Job is completed.";
    case JobStatus::held:
      return "Job is held.\n\nHold reason: " + text::printable(string_of("HoldReason", context));
    case JobStatus::idle: break;
  }
  if (const auto why = client::why_never(job, pool))
    return fmt::format("Job can never run: {}.", text::printable(*why));
  if (const auto why = client::why_waiting(job, pool))
    return fmt::format("Job is idle: {}.", text::printable(*why));
  return "Job is about to start.";
}

std::string clause_table(const classad::Expr& requirements, const classad::Ad& job,
                         const protocol::PoolInfo& pool) {
  std::vector<classad::Ad> as_they_are, emptied;
  for (const auto& status : pool.nodes()) {
    as_they_are.push_back(ads::machine_ad(status.node(), ads::free_resources(status)));
    emptied.push_back(ads::machine_ad(status.node(), status.node().resources()));
  }
  std::string table =
      "         Slots      If\nStep   Matched   Drained  Condition\n----- --------- --------- ---------\n";
  for (int step = 0; const classad::Expr& clause : classad::conjuncts(requirements)) {
    const auto is_met_by = [&](const classad::Ad& machine) {
      return classad::is_true(clause, {.my = &job, .target = &machine, .now = listing_time()});
    };
    table +=
        fmt::format("{:<5} {:9} {:9}  {}\n", fmt::format("[{}]", step++),
                    std::ranges::count_if(as_they_are, is_met_by), std::ranges::count_if(emptied, is_met_by),
                    text::printable(classad::unparse(clause, classad::Syntax::old)));
  }
  return table;
}

}  // namespace

std::string analyse(const classad::Ad& job, const protocol::PoolInfo& pool, bool in_detail) {
  const classad::Context context = context_of(job);
  const std::int64_t cluster = integer_of("ClusterId", context), proc = integer_of("ProcId", context);
  std::string text;
  if (const classad::Expr* requirements = job.find("Requirements"); requirements && in_detail) {
    text = fmt::format("The Requirements expression for job {}.{:03} reduces to these conditions:\n\n{}",
                       cluster, proc, clause_table(*requirements, job, pool));
  }
  return text + fmt::format("\n{:03}.{:03}:  {}\n\n", cluster, proc, verdict(job, pool));
}

}  // namespace roost::condor

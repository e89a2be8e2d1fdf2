#include "dialects/condor/analysis.h"

#include <algorithm>

#include <fmt/core.h>

#include "ads/slot_ads.h"
#include "client/answer.h"
#include "client/jobs.h"
#include "client/nodes.h"
#include "dialects/condor/terms.h"
#include "model/codes.h"
#include "text/printable.h"

namespace roost::condor {
namespace {

std::string verdict(JobId id, const classad::Ad& job, client::Pool& pool, const protocol::PoolInfo& info,
                    bool is_brief) {
  const classad::Context context = context_of(job);
  switch (JobStatus{integer_of("JobStatus", context)}) {
    case JobStatus::running: return "Job is running.";
    case JobStatus::suspended: return "Job is suspended.";
    case JobStatus::removed: return "Job is removed.";
    case JobStatus::completed: return "Job is completed.";
    case JobStatus::held:
      return fmt::format("Job is held.{}Hold reason: {}", is_brief ? " " : "\n\n",
                         text::printable(string_of("HoldReason", context)));
    case JobStatus::idle: break;
  }
  protocol::Selection selection;
  client::add_job(selection, id);
  const protocol::Explanations found = pool.explain(selection, true);
  if (found.jobs().empty()) return "Job has just left the idle state.";
  const client::Answer answer{found.jobs(0), info, client::time_in(info)};
  if (is_brief) return answer.sentence;
  std::string text =
      fmt::format("Job {}.\n\n{}", found.jobs(0).never() ? "can never run" : "is idle", answer.sentence);
  for (const std::string& line : answer.details()) text.append("\n").append(line);
  return text;
}

classad::Ad slot_as_it_is(const protocol::PoolInfo::NodeStatus& status, const protocol::Slot& slot) {
  ads::Resources free = slot.resources();
  for (const protocol::Stretch& job : status.runs()) {
    if (job.record().run().slot() == slot.id()) ads::subtract(free, job.record().run().booked());
  }
  classad::Ad ad = ads::idle_slot_ad(status.node(), slot);
  ads::show_resources(ad, free);
  return ad;
}

std::string clause_table(const classad::Expr& requirements, const classad::Ad& job,
                         const protocol::PoolInfo& pool) {
  std::vector<classad::Ad> as_they_are, emptied;
  for (const auto& status : pool.nodes()) {
    for (const protocol::Slot& slot : status.node().slots()) {
      if (client::is_in_contact(status)) as_they_are.push_back(slot_as_it_is(status, slot));
      emptied.push_back(ads::idle_slot_ad(status.node(), slot));
    }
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

std::string analyse(const classad::Ad& job, client::Pool& pool, const protocol::PoolInfo& info, Depth depth) {
  const classad::Context context = context_of(job);
  const std::int64_t cluster = integer_of("ClusterId", context), proc = integer_of("ProcId", context);
  std::string text;
  if (const classad::Expr* requirements = job.find("Requirements"); requirements && depth == Depth::clauses) {
    text = fmt::format("The Requirements expression for job {}.{:03} reduces to these conditions:\n\n{}",
                       cluster, proc, clause_table(*requirements, job, info));
  }
  const JobId id{static_cast<SetId>(cluster), static_cast<std::uint32_t>(proc)};
  const bool is_brief = depth == Depth::summary;
  return text + fmt::format("{0}{1:03}.{2:03}:  {3}\n{0}", is_brief ? "" : "\n", cluster, proc,
                            verdict(id, job, pool, info, is_brief));
}

}  // namespace roost::condor

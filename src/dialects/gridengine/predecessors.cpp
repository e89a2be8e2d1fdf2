#include "dialects/gridengine/predecessors.h"

#include <algorithm>
#include <set>

#include <fmt/core.h>

#include "dialects/gridengine/attributes.h"
#include "dialects/gridengine/job_list.h"
#include "dialects/posix/listing.h"
#include "text/strings.h"

namespace roost::gridengine {
namespace {

std::set<SetId> queued_among(client::Pool& pool, const std::string& list, const std::string& owner,
                             SetId self, std::vector<SetId>& gone) {
  const std::vector<JobSpec> specs = parse_job_list(list);
  for (const JobSpec& spec : specs) {
    if (self != 0 && spec.id == self)
      throw Denial{fmt::format("denied: job \"{}\" may not be its own jobnet predecessor", self)};
    if (!spec.tasks) continue;
    const auto typed = text::split(list, ",")[static_cast<std::size_t>(&spec - specs.data())];
    throw Denial{fmt::format("denied: job \"{}\" not found", typed)};
  }
  const auto found = find_queued(pool, specs, std::span{&owner, 1});
  std::set<SetId> ids;
  for (std::size_t at = 0; at < specs.size(); ++at) {
    if (found[at].empty() && specs[at].id) gone.push_back(*specs[at].id);
    for (const protocol::SetInfo& set : found[at]) ids.insert(set.id());
  }
  ids.erase(self);
  return ids;
}

/// A task stands for the numbers up to the next one, and waits for the tasks that stand for any of those.
std::string counterparts(SetId set, const posix::Tasks& theirs, const posix::TaskRange& ours) {
  const std::uint32_t step =
      theirs.size() > 1 ? theirs.task_of(1) - theirs.task_of(0) : ours.last - ours.first + 1;
  const std::uint32_t last = theirs.task_of(theirs.size() - 1),
                      our_last = ours.first + (ours.size() - 1) * ours.step;
  // Either may have been given an end that is not a task.
  if (theirs.task_of(0) != ours.first || last >= our_last + ours.step || our_last >= last + step ||
      (theirs.size() == 1 && ours.size() > 1)) {
    throw Denial{
        "This array job must have the same range of sub-tasks as the dependent array job specified with "
        "-hold_jid_ad"};
  }
  if (step == ours.step) return fmt::format(R"(" {}.", ProcId)", set);
  return fmt::format(R"x(" {0}.", ProcId * {1} / {2}, "-", min({{(ProcId * {1} + {1} - 1) / {2}, {3}}}))x",
                     set, ours.step, step, theirs.size() - 1);
}

}  // namespace

Predecessors find_predecessors(client::Pool& pool, const Options& options, const std::string& owner,
                               SetId self) {
  Predecessors found;
  std::string ids;
  for (const SetId id : queued_among(pool, options.label(label::predecessors), owner, self, found.gone)) {
    found.blocking.push_back(id);
    ids += fmt::format("{}{}", ids.empty() ? "" : " ", id);
  }
  std::vector<std::string> parts{fmt::format("\"{}\"", ids)};

  const std::string arrays = options.label(label::array_predecessors);
  if (!arrays.empty() && !options.tasks)
    throw Denial{R"(Can only specify "-hold_jid_ad" option with an array job (using "-t" option))"};
  for (const SetId id : queued_among(pool, arrays, owner, self, found.gone)) {
    const auto set = posix::find_set(pool, id, first_task);
    if (set) parts.push_back(counterparts(id, set->tasks.value_or(posix::Tasks{{{1, 1}}}), *options.tasks));
  }
  found.expression = parts.size() == 1 ? parts.front() : fmt::format("strcat({})", text::join(parts, ", "));
  return found;
}

}  // namespace roost::gridengine

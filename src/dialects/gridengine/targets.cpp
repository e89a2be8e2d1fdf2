#include "dialects/gridengine/targets.h"

#include <algorithm>

#include <fmt/core.h>

#include "client/jobs.h"
#include "dialects/gridengine/attributes.h"
#include "dialects/gridengine/options.h"
#include "dialects/posix/listing.h"
#include "protocol/phases.h"
#include "protocol/ranges.h"
#include "text/printable.h"
#include "text/strings.h"

namespace roost::gridengine {
namespace {

int kind_of(char letter) {
  const char small = text::lower(letter);
  return small == 'u' ? user_hold : small == 'o' ? operator_hold : system_hold;
}

int holds_on(const protocol::JobRecord& record) {
  if (record.phase() != protocol::HELD || is_in_error(record)) return 0;
  const int kinds = record.hold().subcode() & (user_hold | operator_hold | system_hold);
  return kinds != 0 ? kinds : user_hold;
}

std::vector<protocol::Stretch> clipped(const std::vector<protocol::Stretch>& all,
                                       const protocol::Selection& wanted) {
  std::vector<protocol::Stretch> some;
  if (wanted.ranges().empty()) return some;
  const protocol::RangeSet ranges{wanted};
  for (const protocol::Stretch& jobs : all) {
    for (const protocol::Range& part : ranges.overlap(protocol::range_of(jobs)))
      some.push_back(protocol::clip(jobs, part));
  }
  return some;
}

}  // namespace

std::string Target::phrase(std::uint32_t proc) const {
  return tasks ? fmt::format("job-array task {}.{}", set.id(), task_of(proc))
               : fmt::format("job {}", set.id());
}

void Target::tell(const protocol::Stretch& some, std::string_view before, std::string_view after) const {
  for (std::uint32_t proc = some.first(); proc < protocol::end_of(some); ++proc)
    fmt::print("{}{}{}\n", before, phrase(proc), after);
}

std::vector<JobSpec> specs_in(const Flags& flags) {
  std::vector<JobSpec> specs;
  for (const auto& [flag, value] : flags.uses()) {
    if (flag.empty()) std::ranges::move(parse_job_list(value), std::back_inserter(specs));
    if (flag != "-t") continue;
    const auto tasks = parse_task_range(value);
    if (specs.empty()) {
      throw Refusal{fmt::format("found lonely '-t {}' option (The -t option needs a leading job name).",
                                text::printable(value)),
                    2};
    }
    if (!tasks)
      throw Refusal{fmt::format("-t needs tasks as in 2 or 1-9:2, not \"{}\"", text::printable(value)), 2};
    specs.back().tasks = tasks;
  }
  if (specs.empty() && flags.has("-u")) specs.push_back({.text = "*"});
  if (specs.empty()) throw Refusal{"ERROR! no job was named; -help lists the options"};
  return specs;
}

std::vector<Named> look_up(client::Pool& pool, std::vector<JobSpec> specs,
                           const std::vector<std::string>& owners) {
  const auto found = find_queued(pool, specs, owners);
  std::map<SetId, std::vector<protocol::Stretch>> queued;
  protocol::Selection all;
  for (const auto& sets : found) {
    for (const protocol::SetInfo& set : sets) {
      if (queued.try_emplace(set.id()).second) all.add_ranges()->set_set(set.id());
    }
  }
  if (!queued.empty()) {
    client::for_each_stretch(pool, client::Listing::queue, all, [&](const protocol::Stretch& jobs) {
      queued[jobs.set()].push_back(jobs);
      return true;
    });
  }

  std::vector<Named> named;
  for (const auto& sets : found) {
    Named& each = named.emplace_back(std::move(specs[named.size()]));
    for (const protocol::SetInfo& set : sets) {
      Target target{.set = set, .jobs = queued[set.id()]};
      if (target.jobs.empty()) continue;
      if (set.job_count() > 1 || each.spec.tasks) {
        if (auto known = posix::find_set(pool, set.id(), first_task)) target.tasks = std::move(known->tasks);
      }
      if (const auto& wanted = each.spec.tasks) {
        const posix::Tasks tasks = target.tasks.value_or(posix::Tasks{{{first_task, first_task}}});
        // Beyond the array's end, a range could name more tasks than any array has.
        const std::uint32_t last = std::min(wanted->last, tasks.task_of(tasks.size() - 1));
        const posix::TaskRange range{wanted->first, std::max(last, wanted->first), wanted->step};
        target.jobs = clipped(target.jobs, tasks.select(set.id(), posix::Tasks{{range}}));
      }
      each.targets.push_back(std::move(target));
    }
  }
  return named;
}

std::vector<std::string> owners_in(const Flags& flags, const protocol::PoolInfo& pool) {
  return flags.has("-u") ? flags.list("-u") : std::vector{pool.user()};
}

void Acts::add(protocol::Act::Verb verb, const protocol::Stretch& jobs, int hold_kinds) {
  const auto [entry, is_new] = acts_.try_emplace({verb, hold_kinds});
  protocol::Act& act = entry->second;
  if (is_new) {
    act.set_verb(verb);
    act.set_reason(reason_);
    // A user's hold alone is like any other dialect's.
    act.set_hold_subcode(hold_kinds == user_hold ? 0 : hold_kinds);
    if (verb == protocol::Act::HOLD) act.mutable_only_phases()->Add(protocol::WAITING);
    if (verb == protocol::Act::HOLD) act.mutable_only_phases()->Add(protocol::HELD);
  }
  protocol::JobRange& range = *act.mutable_selection()->add_ranges();
  range.set_set(jobs.set());
  range.set_first(jobs.first());
  range.set_count(jobs.count());
}

void Acts::send(client::Pool& pool) {
  for (const auto& [kind, act] : std::exchange(acts_, {})) pool.act(act);
}

void change_holds(Acts& acts, const Target& target, std::string_view letters) {
  bool has_running_jobs = false;
  for (const protocol::Stretch& jobs : target.jobs) {
    const int before = holds_on(jobs.record());
    int after = before;
    for (const char letter : letters)
      after = letter == 'n'                   ? 0
              : letter == text::lower(letter) ? after | kind_of(letter)
                                              : after & ~kind_of(letter);
    if (after == before) continue;
    if (jobs.record().phase() != protocol::WAITING && jobs.record().phase() != protocol::HELD) {
      has_running_jobs |= protocol::has_live_run(jobs.record());
      continue;
    }
    acts.add(after == 0 ? protocol::Act::RELEASE : protocol::Act::HOLD, jobs, after);
    target.tell(jobs, "modified hold of ");
  }
  if (has_running_jobs)
    warn(fmt::format("what is running of job {} goes on, and is not held", target.set.id()));
}

void check_holds(std::string_view letters, const protocol::PoolInfo& pool) {
  if (letters.empty() || letters.find_first_not_of("uosUOSn") != std::string_view::npos)
    throw Refusal{
        fmt::format("qalter: Unknown hold list \"{}\" specified to -h option", text::printable(letters)), 7};
  const std::size_t at = letters.find_first_not_of("uU");
  if (pool.user_is_administrator() || at == std::string_view::npos) return;
  throw Refusal{fmt::format("denied: \"{0}\" must be {1} to set {1} hold", text::printable(pool.user()),
                            kind_of(letters[at]) == operator_hold ? "operator" : "manager"),
                10};
}

}  // namespace roost::gridengine

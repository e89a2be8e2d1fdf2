// What people do to jobs that are in the queue: cancel, hold, edit and the rest.
#include "protocol/acts.h"

#include <algorithm>
#include <csignal>
#include <limits>

#include <fmt/core.h>

#include "ads/gangs.h"
#include "ads/values.h"
#include "controller/commands.h"
#include "controller/controller.h"
#include "controller/limits.h"
#include "controller/more_memory.h"
#include "controller/needs.h"
#include "controller/shorten.h"
#include "protocol/phases.h"
#include "text/printable.h"
#include "text/strings.h"

namespace roost::controller {
namespace {

using protocol::Act;
using protocol::Range;

// A record is copied to each job that starts, so what a request may add to it is bounded.
constexpr std::size_t longest_reason = 4000;
constexpr std::size_t most_edit_bytes = 256 << 10;
/// What one round of a retry queues. The store reads every row that is left for each, so they must be few.
constexpr std::size_t retries_per_round = 1000, most_rounds = 30;
/// A longer row counts as no more, since its jobs are sure to share a log.
constexpr std::uint32_t longest_portion = 200;

void check_size(const google::protobuf::RepeatedPtrField<protocol::Attribute>& edits) {
  if (bytes_of(edits) > most_edit_bytes)
    throw Refusal{fmt::format("a job's edits may take {} KiB in all", most_edit_bytes >> 10)};
}

void check(const Act& request) {
  if (request.reason().size() > longest_reason)
    throw Refusal{fmt::format("a reason may have {} bytes at most", longest_reason)};
  if (request.verb() == Act::SIGNAL && (request.signal() < 1 || request.signal() >= NSIG))
    throw Refusal{fmt::format("there is no signal {}", request.signal())};
  check_size(request.edits());
  for (const protocol::Attribute& edit : request.edits()) {
    const std::string name = text::printable(edit.name());
    if (!classad::is_plain_name(edit.name()))
      throw Refusal{fmt::format("'{}' is not an attribute's name", name)};
    if (ads::is_read_only(edit.name())) throw Refusal{fmt::format("{} cannot be edited", name)};
    try {
      classad::parse(edit.expression());
    } catch (const std::exception& error) {
      throw Refusal{error.what()};
    }
  }
}

/// Null if the request does not set it.
const protocol::Attribute* edit_of(const Act& request, std::string_view attribute) {
  const auto found = std::ranges::find_if(request.edits(), [&](const protocol::Attribute& edit) {
    return text::equal_ignoring_case(edit.name(), attribute);
  });
  return found == request.edits().end() ? nullptr : &*found;
}

/// Those of the jobs that lie from `from` up to `to`. It may be empty.
Range overlap(Range jobs, JobId from, JobId to) {
  if (jobs.set < from.set || jobs.set > to.set) return {jobs.set, 0, 0};
  if (jobs.set == to.set) jobs.end = std::min(jobs.end, to.proc);
  if (jobs.set == from.set) jobs.first = std::max(jobs.first, from.proc);
  jobs.first = std::min(jobs.first, jobs.end);
  return jobs;
}

constexpr JobId no_more{std::numeric_limits<SetId>::max(), std::numeric_limits<std::uint32_t>::max()};

/// A row of the history, and those of its jobs that a retry wants.
struct Wanted {
  const store::Set* set;
  const store::Recalled::Row* row;
  std::vector<Range> parts;

  JobId first() const { return {parts.front().set, parts.front().first}; }
};

/// In order.
std::vector<Wanted> wanted_rows(const Act& request, std::span<const store::Recalled> recalled, JobId from) {
  const protocol::RangeSet selected{request.selection()};
  std::vector<Wanted> wanted;
  for (const auto& [set, rows] : recalled) {
    for (const store::Recalled::Row& row : rows) {
      std::vector<Range> parts = selected.overlap(overlap(protocol::range_of(row.stretch), from, no_more));
      if (!parts.empty() && parts.front().first < parts.front().end &&
          is_wanted(request, row.stretch.record().phase()))
        wanted.push_back({&set, &row, std::move(parts)});
    }
  }
  std::ranges::sort(wanted, {}, &Wanted::first);
  return wanted;
}

/// By owner.
std::map<std::string, Load> loads_of(std::span<const Wanted> wanted, const Queue& queue) {
  std::map<std::string, Load> loads;
  const store::Set* previous = nullptr;
  for (const auto& [set, row, parts] : wanted) {
    Load& load = loads[set->info.owner()];
    for (const Range& part : parts) load.jobs += part.end - part.first;
    load.bytes += parts.size() * bytes_of(row->stretch.record());
    if (std::exchange(previous, set) == set || queue.find_set(set->info.id()) != nullptr) continue;
    ++load.sets;
    load.bytes += set->submission->ByteSizeLong();
  }
  return loads;
}

}  // namespace

Acting Controller::plan_act(const Asker& asker, Act request) const {
  check(request);
  Acting acting;
  for (const protocol::JobRange& range : request.selection().ranges()) {
    acting.left.push_back({protocol::range_of(range), acting.acted.results_size()});
    acting.acted.add_results();
  }
  if (request.selection().ranges().empty()) {
    acting.acted.add_results();
    for (const Range& set : queue_.everything()) {
      if (request.all_users() || queue_.owner_of(set.set) == asker.name) acting.left.push_back({set, 0});
    }
  }
  request.set_reason(fmt::format("{} (by user {})", request.reason(), asker.name));
  acting.request = std::move(request);
  return acting;
}

bool Controller::go_on(const Asker& asker, Acting& acting, Time now) {
  acting.is_begun = true;
  if (acting.left.empty()) return false;
  Range& rest = acting.left.front().jobs;
  protocol::Acted::Result& result = *acting.acted.mutable_results(acting.left.front().result);
  auto jobs = queue_.first_in(rest);
  if (!jobs) {
    acting.left.pop_front();
    return true;
  }
  rest.first = jobs->first();
  std::uint32_t count = jobs->count();
  Change change{std::move(*jobs), now};
  if (!asker.speaks_for(queue_.owner_of(rest.set))) {
    result.set_not_permitted(result.not_permitted() + count);
  } else if (is_wanted(acting.request, change.phase()) && carry_out(acting.request, change)) {
    // A retry has made sure of its room, and must queue all that it has recalled.
    count = apply_to_portion(std::move(change), acting.request.verb() != Act::RETRY);
    if (const std::string& owner = queue_.owner_of(rest.set); owner != asker.name)
      acting.deeds.add(owner, {rest.set, rest.first, rest.first + count});
    result.set_changed(result.changed() + count);
  } else {
    result.set_in_wrong_phase(result.in_wrong_phase() + count);
  }
  rest.first += count;
  return true;
}

bool Controller::carry_out(const Act& request, Change& change) {
  const std::string& reason = request.reason();
  const auto signal = [&](std::string_view attribute) {
    if (!protocol::has_live_run(change.record())) return 0;
    return signal_in(queue_.ads(change.jobs.set())->ad(change.jobs.first(), change.record()), attribute);
  };
  switch (request.verb()) {
    case Act::CANCEL: return cancel(change, reason, {.signal = signal("RemoveKillSig")});
    case Act::KILL: return cancel(change, reason, {.at_once = true});
    case Act::HOLD:
      // Asked for by name, a held job gets the new hold with no moment in which it could start.
      if (change.phase() == protocol::HELD && !request.only_phases().empty()) {
        *change.record().mutable_hold() = make_hold(HoldCode::user_request, reason, request.hold_subcode());
        return true;
      }
      return hold(change, make_hold(HoldCode::user_request, reason, request.hold_subcode()),
                  {.signal = signal("HoldKillSig")});
    case Act::RELEASE: return release(change, reason);
    case Act::SUSPEND: return suspend(change);
    case Act::CONTINUE: return resume(change);
    case Act::SIGNAL: return send_signal(change, request.signal());
    case Act::REQUEUE: return vacate(change);
    case Act::EDIT: carry_out_edit(request, change); break;
    case Act::RETRY:
      if (!retry(change)) return false;
      if (is_orphan(*queue_.find_set(change.jobs.set()))) queue_.part_from_parent(change.jobs.set());
      break;
    default: return false;
  }
  patrol_.consider(*queue_.ads(change.jobs.set()), change.jobs, change.now);
  notices_.consider(change.jobs);
  return true;
}

void Controller::carry_out_edit(const Act& request, Change& change) {
  const protocol::Stretch& jobs = change.jobs;
  const auto ads = queue_.ads(jobs.set());
  edit(change, request.edits());
  heed_stated_memory(change, request, *ads);
  check_size(change.record().edits());
  if (std::ranges::any_of(request.edits(), ads::is_prerequisite_attribute, &protocol::Attribute::name))
    check_edited_needs(jobs, queue_, counters_.next_set);

  if (protocol::has_live_run(change.record())) {
    if (edit_of(request, ads::gang_is_spread) != nullptr)
      throw Refusal{fmt::format("the nodes of job {} cannot be changed while it runs",
                                to_string(protocol::first_job(jobs)))};
    // A run counts against the set's new limit, though it has started under none.
    if (const protocol::Attribute* limit = edit_of(request, "JobMaterializeLimit")) {
      edit_as_at_start(change, *limit);
      is_scheduler_stale_ = true;
    }
    renew_time_limits(change);
  }
  const bool are_first = !queue_.first_in({jobs.set(), 0, jobs.first()});
  if (are_first && edit_of(request, "JobBatchName") != nullptr) {
    queue_.rename(jobs.set(), shorten(ads::string_of(ads->ad(jobs.first(), jobs.record()), "JobBatchName"),
                                      longest_summary));
  }
}

void Controller::renew_time_limits(Change& change) {
  const classad::Ad job = queue_.ads(change.jobs.set())->ad(change.jobs.first(), change.record());
  const JobId id = protocol::first_job(change.jobs);
  for (int rank = 0; rank < change.ranks(); ++rank) {
    const launch::Limits limits = limits_for(id, job, change.run(rank));
    change.run(rank).mutable_limits()->set_run_ms(limits.run_ms());
    change.run(rank).mutable_limits()->set_execute_ms(limits.execute_ms());
    order_time_limits(change, rank);
  }
  scheduler_.note_limit(id, job);
}

void Controller::on_recalled(const Lookup& retry, std::span<const store::Recalled> recalled, Time now) {
  // Another retry has just taken rows out of the history, perhaps these. So we look again after that commit.
  if (queue_.has_recalled()) return effects_.lookups.push_back(retry);
  Retrying& retrying = retries_[retry.caller];
  try {
    if (retry_some(retry, recalled, retrying, now)) return effects_.lookups.push_back(retry);
    *answer(retry.caller).mutable_acted() = std::move(retrying.acted);
  } catch (const Refusal& error) {
    answer(retry.caller).set_error(error.what());
  }
  retries_.erase(retry.caller);
}

/// Returns whether there are more.
bool Controller::retry_some(const Lookup& retry, std::span<const store::Recalled> recalled,
                            Retrying& retrying, Time now) {
  Acting acting = plan_act(retry.asker, retry.request.act());
  for (const store::Recalled& each : recalled) {
    const protocol::SetInfo& set = each.set.info;
    if (retry.asker.speaks_for(set.owner())) continue;
    throw Refusal{fmt::format("set {} is {}'s, and only its owner or an administrator can retry it", set.id(),
                              text::printable(set.owner()))};
  }
  const std::vector<Wanted> wanted = wanted_rows(acting.request, recalled, retrying.next);
  for (const auto& [owner, load] : loads_of(wanted, queue_)) require_room_for(owner, load);

  auto next = wanted.begin();
  retrying.per_round = std::max({retrying.per_round, retries_per_round, wanted.size() / most_rounds});
  for (std::size_t jobs = 0; next != wanted.end() && jobs < retrying.per_round; ++next) {
    queue_.recall(*next->set, *next->row, next->parts);
    jobs += std::min(next->row->stretch.count(), longest_portion);
  }
  const JobId from = std::exchange(retrying.next, next == wanted.end() ? no_more : next->first());
  for (Acting::Part& part : acting.left) part.jobs = overlap(part.jobs, from, retrying.next);
  if (from != JobId{}) acting.acted = std::move(retrying.acted);
  while (go_on(retry.asker, acting, now)) {
  }
  record_deeds(retry.asker, acting);
  retrying.acted = std::move(acting.acted);
  return retrying.next != no_more;
}

}  // namespace roost::controller

// What a flotilla makes of a voyage's report. The outlet's owner can forge one, which must harm nobody else.
#include <algorithm>

#include <fmt/core.h>

#include "overflow/flotilla.h"
#include "overflow/rules.h"

namespace roost::overflow {
namespace {

using namespace std::chrono_literals;
using protocol::Allocation;
using protocol::Outlet;
using protocol::VoyageReport;

constexpr std::size_t ended_allocations_kept = 10, most_strays = 1000, longest_id = 100;
/// An allocation that has run jobs for this long shows that its outlet works, even if none has ended.
constexpr Duration proof_of_health = 10min;

Duration span_of(std::int64_t millis) {
  return std::clamp(Duration{millis}, Duration{}, protocol::longest_allocation);
}

/// The cluster may know how long it ran. Otherwise no controller may have been there to see it end.
Time end_of(const Allocation& stored, Duration ran, Time now) {
  const Time started = from_millis(stored.started_at());
  const Time likely = ran > Duration{}        ? started + ran
                      : stored.ends_at() != 0 ? from_millis(stored.ends_at())
                                              : now;
  return std::min(std::max({likely, started, from_millis(stored.lost_at())}), now);
}

std::string joined(const std::string& first, const std::string& second) {
  return first.empty() || second.empty() ? first + second : fmt::format("{}: {}", first, second);
}

}  // namespace

void Flotilla::take_report(const VoyageReport& report, Time now) {
  if (!under_way_) return;
  const UnderWay voyage = *std::exchange(under_way_, std::nullopt);
  landed_at_ = now;
  due_ = now;

  for (const AllocationId id : voyage.sweeps) {
    const auto words = std::ranges::find(report.last_words(), id, &VoyageReport::LastWords::allocation);
    sweep(allocations_.at(id), words == report.last_words().end() ? "" : as_remark(words->text()), now);
  }
  const std::string trouble = as_remark(report.trouble());
  for (const AllocationId id : voyage.submits) {
    Allocation& stored = edit(allocations_.at(id));
    const auto answer = std::ranges::find(report.submitted(), id, &VoyageReport::Submitted::allocation);
    const bool is_answered = answer != report.submitted().end();
    if (is_answered && !answer->job().empty()) {
      stored.set_job(as_remark(answer->job(), longest_id));
      if (stored.state() == Allocation::SUBMITTING) stored.set_state(Allocation::PENDING);
    } else if (stored.state() == Allocation::SUBMITTING) {
      stored.set_remark(is_answered && !answer->refusal().empty() ? as_remark(answer->refusal()) : trouble);
      stored.set_has_failed(true);
    }
  }
  if (report.is_whole()) take_listing(report, voyage.since, now);

  // A submit has failed if no listing shows it. While none can be had, each try at one is a further failure.
  const auto unsubmitted = std::ranges::find_if(allocations_, [&](const auto& entry) {
    const Allocation& stored = entry.second.stored;
    return stored.job().empty() && (stored.state() == Allocation::SUBMITTING || awaits_verdict(entry.second));
  });
  if (unsubmitted != allocations_.end()) {
    const std::string& refusal = unsubmitted->second.stored.remark();
    note_failure(!refusal.empty() ? refusal : !trouble.empty() ? trouble : "the cluster gave no answer", now);
  } else if (outlet_.failures_in_a_row() == 0 && outlet_.trouble() != trouble) {
    edit().set_trouble(trouble);
    if (!trouble.empty()) note("outlet " + outlet_.name(), "is in trouble: " + trouble);
  }
  forget_old_allocations();
  if (voyage.is_last && strays_.empty()) {
    is_done_ = true;
    edit();
  }
}

void Flotilla::take_listing(const VoyageReport& report, Time began, Time now) {
  std::map<AllocationId, const Listed*> present, gone;
  std::set<std::string> strays;
  for (const Listed& listed : report.listed()) {
    if (listed.state() == Listed::GONE) {
      gone[listed.allocation()] = &listed;
      continue;
    }
    const std::string job = as_remark(listed.job(), longest_id);
    const auto found = allocations_.find(listed.allocation());
    const bool is_ours = found != allocations_.end() && found->second.is_live();
    if (is_ours && found->second.stored.job().empty()) edit(found->second).set_job(job);
    if (is_ours && found->second.stored.job() == job) {
      present[listed.allocation()] = &listed;
      continue;
    }
    if (strays.size() < most_strays && !job.empty()) strays.insert(job);
    // A twin may be the one that has used the ticket, so the allocation is not gone while that is there.
    if (is_ours) present.emplace(listed.allocation(), nullptr);
  }
  if (!std::ranges::includes(strays_, strays)) {
    strays_seen_at_ = now;
    has_errand_ = true;
  }
  strays_ = std::move(strays);

  for (auto& [id, allocation] : allocations_) {
    if (!allocation.is_live()) continue;
    if (const auto listed = present.find(id); listed == present.end()) {
      take_absence(allocation, gone.contains(id) ? *gone[id] : Listed::default_instance(), now);
    } else if (listed->second != nullptr) {
      take_listed(allocation, *listed->second, began, now);
    }
  }
}

void Flotilla::take_listed(Tracked& allocation, const Listed& listed, Time began, Time now) {
  const Allocation& stored = allocation.stored;
  const std::string remark = as_remark(listed.remark());
  if (stored.state() == Allocation::SUBMITTING) {
    edit(allocation).set_state(Allocation::PENDING);
    allocation.stored.clear_has_failed();
  }
  const bool is_ending = listed.state() == Listed::ENDING;
  if (is_ending && !allocation.is_ending) allocation.stirred_at = now;
  allocation.is_ending = is_ending;
  if (stored.state() == Allocation::RELEASING) {
    // It may have been released before its id was known.
    has_errand_ |= !is_ending && allocation.runs == 0 && began < allocation.stirred_at;
    return;
  }

  switch (listed.state()) {
    case Listed::PENDING:
      // Its ticket is spent, so it would only wait in the queue to be turned away.
      if (stored.joined_at() != 0 && from_millis(stored.joined_at()) < began)
        return release(stored.id(), "the cluster has put it back in its queue", true, now);
      if (stored.state() == Allocation::PENDING && stored.remark() != remark)
        edit(allocation).set_remark(remark);
      return;
    case Listed::STUCK:
      edit(allocation).set_has_failed(true);
      return release(stored.id(), remark.empty() ? "the cluster will never start it" : remark, true, now);
    default: break;
  }
  if (stored.state() == Allocation::PENDING && !is_ending) {
    edit(allocation).set_state(Allocation::STARTING);
    allocation.stored.clear_remark();
    allocation.stored.set_started_at(std::max(to_millis(now - span_of(listed.ran_ms())), stored.asked_at()));
  }
  if (stored.state() == Allocation::RUNNING && stored.remark() != remark) edit(allocation).set_remark(remark);
  if (const std::string host = as_remark(listed.host(), longest_id); !host.empty() && host != stored.host())
    edit(allocation).set_host(host);
  if (listed.has_time_left_ms() && !is_ending) {
    // Only sooner: the agent keeps to the limit that it was started with.
    const std::int64_t ends_at = to_millis(now + span_of(listed.time_left_ms()));
    if (stored.ends_at() == 0 || ends_at + slack_of_limits.count() < stored.ends_at()) {
      edit(allocation).set_ends_at(ends_at);
      logbook_.news.changed_nodes.push_back(stored.id());
    }
  }
  if (allocation.runs > 0 && outlet_.state() == Outlet::OPEN && stored.asked_at() > outlet_.failed_at() &&
      from_millis(stored.joined_at()) + proof_of_health <= now)
    note_success();
}

void Flotilla::take_absence(Tracked& allocation, const Listed& last_seen, Time now) {
  Allocation& stored = edit(allocation);
  const Duration ran = span_of(last_seen.ran_ms());
  if (stored.job().empty()) stored.set_job(as_remark(last_seen.job(), longest_id));
  if (stored.started_at() == 0 && ran > Duration{})
    stored.set_started_at(std::max(to_millis(now - ran), stored.asked_at()));
  if (allocation.is_connected) stored.set_lost_at(to_millis(now));

  std::string remark = stored.remark();
  if (stored.job().empty() && stored.started_at() == 0) {
    edit().set_watched_until(to_millis(now + watch_for_latecomers));
    if (remark.empty() && !stored.has_failed()) remark = "its submit did not reach the cluster";
  } else {
    has_errand_ = true;
    if (stored.state() != Allocation::RELEASING) {
      // A run that it has only begun does not count, or an agent that dies of each job would be asked for
      // again at once, for ever.
      const bool was_used = stored.cost().runs() > 0 ||
                            (allocation.runs > 0 && from_millis(stored.joined_at()) + proof_of_health <= now);
      const bool has_run_its_course = stored.joined_at() != 0 && from_millis(stored.ends_at()) <= now;
      stored.set_has_failed(last_seen.has_failed() || (!was_used && !has_run_its_course));
      remark = was_time_up(stored) ? "its time was up" : as_remark(last_seen.remark());
      note("allocation " + stored.node(), joined("has ended", remark));
    }
  }
  end(allocation, std::move(remark), end_of(stored, ran, now));
}

/// Only now is a failure counted, so that an outlet which pauses has the agent's own words for why.
void Flotilla::sweep(Tracked& allocation, const std::string& last_words, Time now) {
  const bool counts = awaits_verdict(allocation);
  Allocation& stored = edit(allocation);
  stored.set_is_swept(true);
  if (stored.has_failed() || stored.remark().empty()) stored.set_remark(joined(stored.remark(), last_words));
  if (stored.remark().empty()) stored.set_remark("it has left the cluster's queue");
  if (!counts) return;
  const bool never_joined = stored.started_at() != 0 && stored.joined_at() == 0;
  note_failure(fmt::format("job {}{}: {}", stored.job(),
                           never_joined ? " ended before its agent had joined" : "", stored.remark()),
               now);
}

void Flotilla::forget_old_allocations() {
  std::vector<std::pair<std::int64_t, AllocationId>> swept;
  for (const auto& [id, allocation] : allocations_) {
    if (allocation.stored.is_swept()) swept.emplace_back(allocation.stored.ended_at(), id);
  }
  std::ranges::sort(swept, std::greater{});
  for (; swept.size() > ended_allocations_kept; swept.pop_back()) {
    logbook_.changed_allocations.insert(swept.back().second);
    allocations_.erase(swept.back().second);
  }
}

}  // namespace roost::overflow

#include "daemon/lookout.h"

#include <unistd.h>

#include <algorithm>

#include "agent/workers.h"
#include "daemon/journal.h"
#include "os/exists.h"

namespace roost::daemon {
namespace {

using namespace std::chrono_literals;
using protocol::Card;

constexpr int looks_per_grace = 5;
constexpr Duration quickest_pace = 250ms, pace_with_runs_on_cards = 1s, usual_pace = 2s, idle_pace = 2min;
/// At a slower pace, the driver is let go of between looks.
constexpr Duration long_pace = 10s;
/// Without a watcher, its last sighting stands for this long.
constexpr Duration longest_belief = 30s;
/// Longer than the watcher's patience with the driver, which takes seconds to wake on an idle machine.
constexpr Duration patience_of_people = 4s;
/// Looks out of turn take a tenth of the time at most, beyond a first burst of them.
constexpr int rest_per_look = 10;
constexpr Duration longest_rest = quickest_pace, burst = 2s;

/// What the homes of a personal cluster have, and no others: the socket to roost-link.
std::string cluster_mark(const Home& home) {
  if (home.is_shared() || !os::exists(home.pipes_socket())) return "";
  return home.pipes_socket().substr(home.path().size());
}

}  // namespace

Lookout::Lookout(Parts parts, Callback on_new_cards, const Configured& configured)
    : home_{parts.home},
      journal_{parts.journal},
      roster_{std::move(parts.roster)},
      on_sighting_{std::move(parts.on_sighting)},
      on_new_cards_{std::move(on_new_cards)},
      next_look_{parts.loop, [this] { look(); }},
      impatience_{parts.loop, [this] { lose_patience(); }},
      link_{parts.loop, home_, journal_, std::move(parts.watcher),
            std::bind_front(&Lookout::take_report, this)} {
  if (!home_.is_shared()) {
    order_.add_locks(home_.keeper_lock());
    order_.add_locks(home_.worker_lock());
  }
  configure(configured, roster_);
}

void Lookout::configure(const Configured& configured, agent::Roster roster) {
  // Trouble that is given up on has not passed, and the log should not say so.
  const bool drops_cards = roster.vanished().size() < roster_.vanished().size();
  if (drops_cards || (configured.declares_cards && !declares_cards_)) noted_trouble_.clear();
  roster_ = std::move(roster);
  declares_cards_ = configured.declares_cards;
  threads_ = static_cast<double>(configured.node.hardware().threads());
  rules_ = configured.outsiders;
  scratch_root_ = configured.node.scratch_root();
  order_.set_grace_ms(Duration{rules_.grace}.count());
  order_.set_pace_ms(busy_pace().count());
  const std::vector<Card> before = std::exchange(cards_, {});
  order_.clear_card_ids();
  for (const Card& card : configured.node.cards()) {
    if (!card.uuid().empty()) (*order_.mutable_card_ids())[card.uuid()] = cards_.emplace_back(card).id();
  }
  if (!std::ranges::equal(before, cards_, {}, &Card::SerializeAsString, &Card::SerializeAsString)) {
    is_outdated_ = true;
    pause_gpu_starts();
  }
  want_look();
}

void Lookout::note_runs(const protocol::AgentReport& report, pid_t keeper) {
  auto& runs = *order_.mutable_runs();
  if (report.has_node()) {
    knows_runs_ = true;
    runs.clear();
    order_.clear_daemons();
    order_.add_daemons(::getpid());
    order_.add_daemons(keeper);
  }
  for (const launch::RunState& state : report.runs()) {
    if (state.stage() != launch::RunState::ENDED) {
      if (state.supervisor() > 0) runs[state.supervisor()] = state.run();
      continue;
    }
    const auto found = std::ranges::find_if(runs, [&](const auto& run) { return run.second == state.run(); });
    if (found != runs.end()) runs.erase(found);
    order_.set_last_end_at(std::max(order_.last_end_at(), state.ended_at()));
    if (!cards_.empty()) want_look();  // Its card is handed on only after one.
  }
}

void Lookout::set_busy(bool is_busy) {
  if (std::exchange(is_busy_, is_busy) == is_busy) return;
  if (is_busy) plan();  // Otherwise the look that is planned takes place, and is the last for long.
}

std::optional<Duration> Lookout::patience_for(const protocol::Request& request) {
  if (!knows_runs_ || !has_watcher_) return std::nullopt;
  if (request.has_look_at_pool() || request.has_reconfigure()) return patience_of_people;
  const Time now = current_time();
  const bool is_stale = !is_busy_ && now > from_millis(latest_.at()) + busy_pace();
  if ((request.has_describe_pool() || request.has_glance()) && is_stale) want_look();
  if (request.explain().with_starts()) return std::nullopt;  // A view asks again in a second.
  if (!request.has_submit() && !request.has_act() && !request.has_set_drain() && !request.has_explain())
    return std::nullopt;
  // Someone may have taken a card a moment ago.
  return is_stale || (!cards_.empty() && rested_at_ <= now) ? std::optional{brief} : std::nullopt;
}

void Lookout::after_look(Callback callback, Duration patience) {
  waiters_.push_back({std::move(callback), current_time() + patience});
  impatience_.set(first_deadline());
  want_look();
}

Duration Lookout::busy_pace() const {
  return std::clamp(Duration{rules_.grace} / looks_per_grace, quickest_pace, usual_pace);
}

Duration Lookout::pace() const {
  if (!is_busy_) return std::clamp(Duration{rules_.grace} / looks_per_grace, quickest_pace, idle_pace);
  if (std::ranges::any_of(latest_.cards(), &protocol::CardUse::is_being_left)) return quickest_pace;
  return latest_.runs().empty() ? busy_pace() : std::min(busy_pace(), pace_with_runs_on_cards);
}

void Lookout::want_look() {
  is_wanted_ = true;
  plan();
}

void Lookout::plan() {
  if (!knows_runs_ || !link_.is_ready()) return next_look_.set(std::nullopt);
  const Time now = current_time();  // Which may have been set back.
  asked_at_ = std::min(asked_at_, now);
  rested_at_ = std::min(rested_at_, now + longest_rest);
  next_look_.set(is_wanted_ ? rested_at_ : asked_at_ + pace());
}

void Lookout::look() {
  asked_at_ = current_time();
  is_wanted_ = is_outdated_ = false;
  for (Waiter& waiter : waiters_) waiter.is_covered = true;
  order_.set_at(to_millis(asked_at_));
  order_.set_is_last_for_long(pace() >= long_pace);
  order_.set_neighbours_mark(cluster_mark(home_));
  link_.ask(order_);
}

void Lookout::take_report(watch::Report report) {
  has_watcher_ = report.pid() != 0;
  if (roster_.take(report.inventory())) on_new_cards_();
  if (!has_watcher_) {
    if (current_time() > from_millis(latest_.at()) + longest_belief) latest_.Clear();
    announce(gpu_trouble());
    release([](const Waiter&) { return true; });
  } else if (report.has_sighting() && !is_outdated_) {
    take_sighting(std::move(report));
    release(&Waiter::is_covered);
  } else {
    is_wanted_ = true;
  }
  plan();
}

void Lookout::take_sighting(watch::Report report) {
  const Time now = current_time();
  const Duration took = std::max<Duration>(now - asked_at_, 1ms);
  rested_at_ = std::max(rested_at_, now - burst) + std::min(took * rest_per_look, longest_rest);

  for (const agent::Reminder& reminder : reminders_.due(report, rules_)) {
    try {
      agent::remind(home_, scratch_root_, reminder, journal_);
    } catch (const std::exception& error) {
      warn(error.what());
    }
  }
  latest_ = std::move(*report.mutable_sighting());
  // Processes are averaged over different spans, so their sum can pass what there is.
  latest_.set_outside_cores(std::min(latest_.outside_cores(), threads_));
  if (!rules_.counts) {
    latest_.clear_outside_cores();
    latest_.clear_outside_memory_mib();
  }
  std::string trouble = gpu_trouble();
  if (std::exchange(noted_trouble_, trouble) != trouble)
    trouble.empty() ? note("the cards are in order again") : warn(trouble + ", so no GPU job starts");
  announce(std::move(trouble));
}

/// A driver that has been broken from the start hides the very cards that it keeps from jobs.
std::string Lookout::gpu_trouble() const {
  return cards_.empty() && !declares_cards_ && has_watcher_ ? roster_.fault() : roster_.trouble(cards_);
}

void Lookout::announce(std::string trouble) {
  latest_.set_gpu_trouble(std::move(trouble));
  if (knows_runs_) on_sighting_(latest_);
  latest_.clear_covers_ms();  // If it is repeated with another trouble, its loads must not count twice.
}

void Lookout::pause_gpu_starts() {
  if (!cards_.empty() && latest_.gpu_trouble().empty()) announce("the cards are being looked at");
}

std::optional<Time> Lookout::first_deadline() const {
  std::optional<Time> first;
  for (const Waiter& waiter : waiters_) first = sooner(first, waiter.deadline);
  return first;
}

void Lookout::lose_patience() {
  pause_gpu_starts();
  release([first = first_deadline()](const Waiter& waiter) { return waiter.deadline == first; });
}

void Lookout::release(const std::function<bool(const Waiter&)>& is_due) {
  std::vector<Waiter> due;
  for (Waiter& waiter : std::exchange(waiters_, {}))
    (is_due(waiter) ? due : waiters_).push_back(std::move(waiter));
  impatience_.set(first_deadline());
  for (const Waiter& waiter : due) waiter.callback();
}

}  // namespace roost::daemon

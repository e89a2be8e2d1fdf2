#include "controller/relays.h"

#include <algorithm>

namespace roost::controller {
namespace {

using namespace std::chrono_literals;

/// For a longer job, the wait between it and the next hardly counts.
constexpr Duration brief = 20ms;
/// No job stands behind another for longer, though a slot elsewhere may be free.
constexpr Duration patience = 100ms;
constexpr std::size_t proof_of_stream = 8;
constexpr std::size_t least_depth = 2, most_depth = 16, most_standbys = 128;

}  // namespace

bool Relays::Seat::is_old(Time now) const { return since + patience <= now; }

bool Relays::empty() const {
  return !is_recalling_ &&
         std::ranges::all_of(seats_, [](const Seat& seat) { return seat.standbys.empty(); });
}

std::size_t Relays::depth() const {
  if (brief_in_a_row_ < proof_of_stream || seats_.empty()) return 0;
  return std::clamp(std::min(brief_in_a_row_, most_standbys) / seats_.size(), least_depth, most_depth);
}

void Relays::note_begun(const protocol::AgentReport& report) {
  for (Seat& seat : seats_) {
    for (Standby& standby : seat.standbys) {
      const std::uint64_t run = standby.warrant.run().state().run();
      standby.has_begun = std::ranges::count(report.runs(), run, &launch::RunState::run) > 0;
      if (!standby.has_begun) break;
    }
  }
}

std::optional<JobId> Relays::note_end(const launch::RunState& end, bool ran_its_course) {
  const bool was_brief = ran_its_course && end.ended_at() - end.executing_at() <= brief.count();
  brief_in_a_row_ = was_brief ? brief_in_a_row_ + 1 : 0;
  const auto seat = std::ranges::find(seats_, end.run(), &Seat::run);
  if (seat == seats_.end()) return std::nullopt;
  if (seat->standbys.empty()) {
    seats_.erase(seat);
    return std::nullopt;
  }
  if (!seat->standbys.front().has_begun) return std::nullopt;
  protocol::Warrant& heir = seat->standbys.front().warrant;
  heir.mutable_run()->set_started_at(std::max(end.ended_at(), heir.run().started_at()));
  return JobId{heir.set(), heir.proc()};
}

std::optional<protocol::Warrant> Relays::take_warrant(std::uint64_t run,
                                                      const protocol::AgentReport& report) {
  for (Seat& seat : seats_) {
    if (seat.standbys.empty() || seat.standbys.front().warrant.run().state().run() != run) continue;
    protocol::Warrant warrant = std::move(seat.standbys.front().warrant);
    seat.standbys.pop_front();
    seat.run = run;
    seat.job = {warrant.set(), warrant.proc()};
    seat.since = from_millis(warrant.run().started_at());
    return warrant;
  }
  protocol::Warrant warrant;
  const auto kept = report.warrants().find(run);
  if (kept == report.warrants().end() || !warrant.ParseFromString(kept->second)) return std::nullopt;
  return warrant;
}

std::optional<Time> Relays::review_due() const {
  if (is_recalling_ || empty()) return std::nullopt;
  return std::ranges::min_element(seats_, {}, &Seat::since)->since + patience;
}

void Relays::set_back(Duration step) {
  for (Seat& seat : seats_) seat.since -= step;
}

bool Relays::begin_recall(Time now) {
  if (is_recalling_ || empty()) return false;
  if (review_due() <= now) brief_in_a_row_ = 0;
  return is_recalling_ = true;
}

void Relays::clear() {
  seats_.clear();
  last_lent.reset();
  is_recalling_ = false;
}

}  // namespace roost::controller

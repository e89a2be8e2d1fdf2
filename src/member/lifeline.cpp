#include "member/lifeline.h"

#include <algorithm>

#include <fmt/core.h>

#include "agent/node.h"
#include "daemon/journal.h"
#include "daemon/membership.h"
#include "launch/lease.h"
#include "member/refusal.h"
#include "text/printable.h"

namespace roost::member {
namespace {

using namespace std::chrono_literals;

constexpr Duration patience_with_opening = 10s;
/// The controller sets the pace, within these.
constexpr Duration quickest_pace = 50ms, slowest_pace = 1min, first_pace = 2500ms;
constexpr int beats_missed = 4;
constexpr std::size_t most_complaints = 20;
/// With short leases four beats take less time than a busy controller may need for one.
constexpr Duration least_patience = 3s;

}  // namespace

Lifeline::Lifeline(Loop& loop, const Home& home, int journal, Callbacks callbacks)
    : loop_{loop},
      home_{home},
      callbacks_{std::move(callbacks)},
      joined_{daemon::load_membership(home)},
      uplink_{loop, home, home.pipes_socket(), journal, [this] { knock(); }},
      trouble_{fmt::format("this node has yet to reach the controller at {}", joined_.address())},
      pace_{first_pace},
      next_try_{loop, [this] { try_again(); }},
      next_beat_{loop, [this] { beat(); }},
      silence_{loop, [this] {
                 lose(fmt::format("the controller at {} does not answer", uplink_.address()));
                 callbacks_.on_silence();
               }} {
  uplink_.dial(joined_.address());
}

void Lifeline::try_again() {
  if (joined_.next_address().empty()) return knock();
  uplink_.dial(uplink_.address() == joined_.address() ? joined_.next_address() : joined_.address());
}

void Lifeline::knock() {
  if (pipe_) return;
  next_try_.set(std::nullopt);
  protocol::Opening opening;
  opening.set_agent(true);
  knock_.emplace(uplink_, opening, patience_with_opening, std::bind_front(&Lifeline::take_opened, this));
}

void Lifeline::take_opened(os::File pipe, const protocol::Opened& opened) {
  knock_.reset();
  if (!pipe) return take_refusal(opened);
  is_removed_ = false;
  protocol::Joined joined = joined_;
  joined.set_may_submit(opened.may_submit());
  remember(joined);

  fault_ = fmt::format("the connection to the controller at {} has ended", uplink_.address());
  pipe_.emplace(loop_, std::move(pipe), std::bind_front(&Lifeline::take_frame, this),
                [this] { lose(fault_); });
  pace_ = first_pace;
  round_trip_ = {};
  silence_.set(current_time() + beats_missed * pace_);
  beat();
}

void Lifeline::take_refusal(const protocol::Opened& opened) {
  const Refusal refusal = kind_of(opened);
  next_try_.set(current_time() + pause_after(is_removed_ ? Refusal::removal : refusal));
  if (is_removed_) return;
  complain(explain(opened));
  is_removed_ = refusal == Refusal::removal;
  if (is_removed_) callbacks_.on_removal();
}

void Lifeline::beat() {
  protocol::FromNode message;
  protocol::Beat& beat = *message.mutable_beat();
  beat.set_boot_ms(last_beat_ = launch::boot_ms());
  beat.set_at(to_millis(current_time()));
  beat.set_load_average(agent::load_average());
  beat.set_round_trip_ms(round_trip_.count());
  pipe_->send(message);
  next_beat_.set(current_time() + pace_);
}

bool Lifeline::take_frame(const std::string& frame) try {
  protocol::ToNode message;
  if (!message.ParseFromString(frame)) return false;
  if (message.beat_ms() != 0) {
    const Duration pace = std::clamp(Duration{message.beat_ms()}, quickest_pace, slowest_pace);
    if (std::exchange(pace_, pace) != pace) next_beat_.set(current_time() + pace_);
  }
  silence_.set(current_time() + std::max(beats_missed * pace_, least_patience));
  if (!message.next_address().empty()) {
    protocol::Joined joined = joined_;
    joined.set_next_address(text::printable(message.next_address()));
    if (joined.next_address() != joined.address()) remember(joined);
  }
  if (message.has_beat()) take_echo(message.beat());
  callbacks_.on_message(std::move(message));
  return true;
} catch (const std::system_error& error) {
  fault_ = error.what();  // Without a lease on disk, no run may start.
  return false;
}

/// The controller heard the beat after it was sent, so a lease from then ends here before it ends there.
void Lifeline::take_echo(const protocol::Beat& echo) {
  const std::int64_t now = launch::boot_ms(), sent = std::clamp<std::int64_t>(echo.boot_ms(), 0, last_beat_);
  launch::note_contact(home_.lease(), sent);
  round_trip_ = Duration{now - sent};
  last_contact_ = current_time();
  if (!std::exchange(is_up_, true)) {
    up_since_ = now;
    trouble_.clear();
    settle_address();
    daemon::note(fmt::format("connected to the controller at {} as {}", uplink_.address(), joined_.name()));
    callbacks_.on_contact();
  }
  if (on_receipt_ && sent >= awaited_beat_) std::exchange(on_receipt_, nullptr)();
}

/// A controller that has moved opens pipes too, to say where to. So only a beat shows that an address is
/// good.
void Lifeline::settle_address() {
  protocol::Joined joined = joined_;
  joined.set_address(uplink_.address());
  joined.clear_next_address();  // The move is over, or has been undone.
  remember(joined);
}

void Lifeline::send(const protocol::FromNode& message) {
  if (is_up_) pipe_->send(message);
}

void Lifeline::await_receipt(Callback callback) {
  if (!is_up_) return;
  beat();
  awaited_beat_ = last_beat_;
  on_receipt_ = std::move(callback);
}

void Lifeline::start_over() {
  if (is_up_) lose("this node is connecting to the controller again");
}

void Lifeline::lose(std::string why) {
  pipe_.reset();
  on_receipt_ = nullptr;
  next_beat_.set(std::nullopt);
  silence_.set(std::nullopt);
  const Duration pause = pause_after(Refusal::passing);
  const bool has_lasted = is_up_ && Duration{launch::boot_ms() - up_since_} > pause;
  next_try_.set(current_time() + (has_lasted ? Duration{} : pause));
  complain(std::move(why));
  if (std::exchange(is_up_, false)) callbacks_.on_loss();
}

/// An outage of days must not fill the journal.
void Lifeline::complain(std::string trouble) {
  trouble_ = std::move(trouble);
  if (is_up_) told_.clear();
  if (told_.size() < most_complaints && told_.insert(trouble_).second) daemon::warn(trouble_);
}

void Lifeline::remember(const protocol::Joined& joined) try {
  const protocol::Joined before = std::exchange(joined_, joined);
  if (before.SerializeAsString() == joined.SerializeAsString()) return;
  if (!joined.next_address().empty() && joined.next_address() != before.next_address())
    daemon::note("the controller is about to move to " + joined.next_address());
  daemon::save_membership(home_, joined);
} catch (const std::exception& error) {
  daemon::report_failure(
      fmt::format("the controller's address is known only until the next start: {}", error.what()));
}

}  // namespace roost::member

#include "daemon/log_link.h"

#include <algorithm>

#include <fmt/core.h>

#include "daemon/journal.h"
#include "text/printable.h"

namespace roost::daemon {
namespace {

/// Between one worker's death and the next one's start. It doubles while they achieve nothing.
constexpr Duration first_rest{200};
constexpr int most_doublings = 10;
/// After this many, answers no longer wait for the logs.
constexpr int hopeless_failures = 4;

constexpr std::size_t most_unsent_bytes = std::size_t{1} << 20, largest_report = std::size_t{1} << 20;
/// Nobody waits for older ones.
constexpr std::size_t most_pending = 200'000;
constexpr std::size_t longest_problem = 1000;
constexpr int most_problems_a_minute = 20;

/// Enough to say that it was handled, what went wrong, and that it is synced.
std::size_t credit_for(const protocol::LogEntry& entry) { return 3 * entry.path().size() + 512; }

}  // namespace

LogLink::LogLink(const Surroundings& surroundings, std::string user, bool has_leftovers)
    : surroundings_{surroundings},
      user_{std::move(user)},
      is_behind_{has_leftovers},
      rest_{surroundings.loop, [this] { try_again(); }},
      idle_{surroundings.loop, [this] { dismiss(); }},
      gatherer_{surroundings.loop, [this] { send_gathered(); }} {}

bool LogLink::has_room() const { return worker_ && !is_leaving_ && worker_->bytes_out() < most_unsent_bytes; }

bool LogLink::wants_page(bool has_entries) const {
  if (is_resting_ || is_winding_up_) return false;
  return worker_ ? is_behind_ && has_room() : (is_behind_ || has_entries) && is_in_reach();
}

void LogLink::take_entries(const protocol::LogOrder& order, Time now) {
  last_entry_ = order.entries().rbegin()->sequence();
  last_entry_at_ = now;
  is_behind_ |= !has_room();
  if (is_behind_) return;
  hand_over(order, now);
  // The second test is for a clock that was set back.
  const bool is_gathering = now < gathered_until_ && gathered_until_ <= now + surroundings_.gathering;
  is_gathering ? gatherer_.set(gathered_until_) : send_gathered();
}

void LogLink::send_gathered() {
  gathered_until_ = current_time() + surroundings_.gathering;
  hurry();
}

void LogLink::hurry() {
  gatherer_.set(std::nullopt);
  if (!worker_) return;
  const bool was_full = !has_room();
  worker_->flush();
  if (was_full && has_room()) surroundings_.on_news();
}

void LogLink::take_page(std::uint64_t after, store::OutboxPage page, Time now) {
  if (!wants_page(false) || after != last_sent_) return;  // The worker died meanwhile.
  is_behind_ = !page.is_last;
  if (!worker_ && !page.order.entries().empty()) start_worker();
  if (!worker_) return;
  if (!is_in_doubt_) page.order.clear_doubtful();
  hand_over(page.order, now);
  if (page.is_last && std::exchange(is_in_doubt_, false)) worker_->send_later(protocol::LogOrder{});
  hurry();
}

void LogLink::start_worker() try {
  worker_.emplace(
      surroundings_.loop, surroundings_.start_worker(user_),
      [this](const std::string& frame) { return take_report(frame); }, [this] { mourn(); });
  worker_->guard(
      {.admits = [this](std::size_t size,
                        std::string_view) { return size > 0 && size <= std::min(credit_, largest_report); },
       .on_drained = surroundings_.on_news});
  is_in_doubt_ = true;
  idle_.set(current_time() + surroundings_.long_idle);
} catch (const std::exception& error) {
  warn(error.what());
  mourn();
}

void LogLink::hand_over(const protocol::LogOrder& order, Time now) {
  for (const protocol::LogEntry& entry : order.entries()) {
    last_sent_ = entry.sequence();
    pending_.emplace_hint(pending_.end(), last_sent_, now);
    if (pending_.size() > most_pending) pending_.erase(pending_.begin());
    credit_ += credit_for(entry);
  }
  last_entry_ = std::max(last_entry_, last_sent_);
  last_entry_at_ = std::max(last_entry_at_, now);
  worker_->send_later(order);
}

bool LogLink::has_unsent(std::uint64_t entry) const { return is_behind_ && entry > last_sent_; }

bool LogLink::is_pending(std::uint64_t entry) const {
  return failures_in_a_row_ < hopeless_failures && (has_unsent(entry) || pending_.contains(entry));
}

std::optional<Time> LogLink::pending_since(std::uint64_t entry) const {
  if (failures_in_a_row_ >= hopeless_failures) return std::nullopt;
  if (has_unsent(entry)) return last_entry_at_;
  const auto later = pending_.upper_bound(entry);
  if (later == pending_.begin()) return std::nullopt;
  return std::prev(later)->second;
}

bool LogLink::take_report(const std::string& frame) {
  credit_ -= frame.size();
  protocol::LogReport report;
  if (!report.ParseFromString(frame)) return false;
  for (const std::uint64_t entry : report.handled()) {
    if (pending_.erase(entry) > 0) failures_in_a_row_ = 0;
  }
  for (const std::string& problem : report.problems()) pass_on(problem);
  for (const protocol::LogMark& claimed : report.synced()) {
    if (claimed.sequence() > last_sent_) return false;
    protocol::LogMark& mark = marks_[claimed.path()];
    mark.set_user(user_);
    mark.set_path(claimed.path());
    mark.set_sequence(claimed.sequence());
    mark.set_offset(claimed.offset());
  }
  surroundings_.on_news();
  return true;
}

void LogLink::forget_mark(const protocol::LogMark& stored) {
  const auto mark = marks_.find(stored.path());
  if (mark != marks_.end() && mark->second.sequence() == stored.sequence()) marks_.erase(mark);
}

void LogLink::pass_on(const std::string& problem) {
  if (const Time now = current_time(); now >= problems_since_ + std::chrono::minutes{1}) {
    problems_since_ = now;
    problems_ = 0;
  }
  if (problems_ == most_problems_a_minute) return;
  warn(fmt::format("{}{}{}{}", user_, user_.empty() ? "" : ": ",
                   text::printable(problem.substr(0, longest_problem)),
                   ++problems_ == most_problems_a_minute ? " (no more of these this minute)" : ""));
}

void LogLink::dismiss() {
  if (!worker_) return;
  const Time now = current_time();
  // One that is stuck in a write could not leave, and its successor would only wait for it.
  const Time due = (pending_.empty() && !is_behind_ ? last_entry_at_ : now) + surroundings_.long_idle;
  if (due > now) return idle_.set(due);
  is_leaving_ = true;
  worker_->finish();
}

/// Even one that left in peace may have left entries, such as those that a full disk did not take.
void LogLink::mourn() {
  worker_.reset();
  is_behind_ = true;
  last_sent_ = credit_ = 0;
  pending_.clear();
  if (!std::exchange(is_leaving_, false) && is_in_reach()) {
    pass_on("the worker has died or could not start, so another will take over the event logs");
    is_resting_ = true;
    rest_.set(current_time() + first_rest * (1 << std::min(failures_in_a_row_++, most_doublings)));
  }
  surroundings_.on_news();
}

void LogLink::try_again() {
  rest_.set(std::nullopt);
  if (std::exchange(is_resting_, false)) surroundings_.on_news();
}

bool LogLink::wind_up() {
  is_winding_up_ = true;
  if (worker_ && !std::exchange(is_leaving_, true)) worker_->finish();
  return !worker_;
}

}  // namespace roost::daemon

#include "daemon/log_link.h"

#include <sys/socket.h>

#include <algorithm>

#include "daemon/journal.h"
#include "os/socket.h"
#include "os/spawn.h"
#include "text/printable.h"

namespace roost::daemon {
namespace {

/// Between one worker's death and the next one's start.
constexpr Duration rest{200};

}  // namespace

LogLink::LogLink(Loop& loop, const Home& home, int journal, OnNews on_news)
    : loop_{loop},
      home_{home},
      journal_{journal},
      on_news_{std::move(on_news)},
      program_{os::sibling_program("roost-worker")},
      rest_{loop, [this] {
              is_resting_ = false;
              on_news_({});
            }} {}

bool LogLink::wants_outbox(bool has_entries) const {
  return !worker_ && !is_resting_ && !is_winding_up_ && (has_leftovers_ || has_entries);
}

void LogLink::start(const protocol::LogOrder& outbox, Time now) {
  has_leftovers_ = false;
  pending_.clear();
  if (outbox.entries().empty()) return;
  auto [ours, theirs] = os::socket_pair(SOCK_STREAM);
  os::spawn_detached({program_, "logs", home_.worker_lock()}, theirs.fd(), journal_);
  worker_.emplace(
      loop_, std::move(ours), [this](const std::string& frame) { return take_report(frame); },
      [this] { mourn(); });
  expect(outbox, now);
}

void LogLink::send(std::vector<protocol::LogEntry> entries, Time now) {
  if (entries.empty()) return;
  protocol::LogOrder order;
  for (protocol::LogEntry& entry : entries) order.add_entries()->Swap(&entry);
  expect(order, now);
}

void LogLink::expect(const protocol::LogOrder& order, Time now) {
  for (const protocol::LogEntry& entry : order.entries()) {
    pending_.emplace(entry.sequence(), now);
    last_entry_ = std::max(last_entry_, entry.sequence());
  }
  if (worker_) worker_->send(order);
}

std::optional<Time> LogLink::pending_since(std::uint64_t entry) const {
  const auto later = pending_.upper_bound(entry);
  if (later == pending_.begin()) return std::nullopt;
  return std::prev(later)->second;
}

bool LogLink::take_report(const std::string& frame) {
  protocol::LogReport report;
  if (!report.ParseFromString(frame)) return false;
  for (const std::uint64_t entry : report.handled()) pending_.erase(entry);
  for (const std::string& problem : report.problems()) warn(text::printable(problem));
  on_news_(std::vector<protocol::LogMark>{report.synced().begin(), report.synced().end()});
  return true;
}

void LogLink::mourn() {
  worker_.reset();
  if (!is_winding_up_) {
    warn("the worker has died, so another takes over the event logs");
    has_leftovers_ = is_resting_ = true;
    rest_.set(current_time() + rest);
  }
  on_news_({});
}

bool LogLink::wind_up() {
  if (!std::exchange(is_winding_up_, true) && worker_) worker_->finish();
  return !worker_;
}

}  // namespace roost::daemon

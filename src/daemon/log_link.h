#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "config/home.h"
#include "daemon/channel.h"
#include "protocol/worker.pb.h"

namespace roost::daemon {

/// Hands the outbox to the worker that writes event logs, and knows what readers cannot see yet.
/// A worker is started when there is something to write, and given the whole outbox first.
class LogLink {
 public:
  /// `on_news` is called with the marks of each report, and with none when anything else here changes.
  using OnNews = std::function<void(std::span<const protocol::LogMark>)>;
  LogLink(Loop& loop, const Home& home, int journal, OnNews on_news);

  /// Whether the next batch should bring the outbox, given whether it adds to it.
  bool wants_outbox(bool has_entries) const;
  /// For a batch that is committed: with the outbox if it brought that, or else with its own entries.
  void start(const protocol::LogOrder& outbox, Time now);
  void send(std::vector<protocol::LogEntry> entries, Time now);

  bool is_pending(std::uint64_t entry) const { return pending_.contains(entry); }
  std::uint64_t last_entry() const { return last_entry_; }
  /// When the newest of the pending entries up to this one was committed.
  std::optional<Time> pending_since(std::uint64_t entry) const;

  /// Lets the worker finish and leave. Returns whether it has.
  bool wind_up();

 private:
  void expect(const protocol::LogOrder& order, Time now);
  bool take_report(const std::string& frame);
  void mourn();

  Loop& loop_;
  const Home& home_;
  int journal_;
  OnNews on_news_;
  std::string program_;

  std::optional<Channel> worker_;
  /// An earlier worker, or an earlier daemon's, may have left entries.
  bool has_leftovers_ = true;
  bool is_resting_ = false, is_winding_up_ = false;
  Timer rest_;
  std::map<std::uint64_t, Time> pending_;
  std::uint64_t last_entry_ = 0;
};

}  // namespace roost::daemon

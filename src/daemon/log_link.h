#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "daemon/channel.h"
#include "protocol/worker.pb.h"
#include "store/store.h"

namespace roost::daemon {

/// Hands one user's outbox to the worker that writes their event logs, and knows what readers cannot see yet.
///
/// The worker runs as that user, who can stop it or speak in its name. So what it does not take stays in the
/// store, to be read again in pages; and it may say only so much for each entry that it was given.
class LogLink {
 public:
  struct Surroundings {
    Loop& loop;
    /// Returns the socket to a new worker. It may throw, or return one that reads as closed.
    std::function<os::File(const std::string& user)> start_worker;
    /// Called when anything here changes by itself.
    Callback on_news;
    /// False while the machine that writes these logs is away. Their entries stay in the store meanwhile.
    std::function<bool(const std::string& user)> is_in_reach = [](const std::string&) { return true; };
    Duration long_idle = std::chrono::minutes{2};
    /// Entries that nobody waits for wake the worker, and whoever follows the log, at most this often.
    Duration gathering{10};
  };
  /// With `has_leftovers`, the outbox may hold entries of an earlier daemon's.
  LogLink(const Surroundings& surroundings, std::string user, bool has_leftovers);

  /// Whether the next batch should bring the page after last_sent(), given whether it adds entries.
  bool wants_page(bool has_entries) const;
  std::uint64_t last_sent() const { return last_sent_; }
  /// For a batch that is committed: first its own entries, and then the page if it brought one.
  void take_entries(const protocol::LogOrder& order, Time now);
  void take_page(std::uint64_t after, store::OutboxPage page, Time now);
  /// Sends what has been gathered, for an answer that may wait for it.
  void hurry();

  /// What the outbox can drop, by path. They stay until the store has heard of them.
  const std::map<std::string, protocol::LogMark>& marks() const { return marks_; }
  void forget_mark(const protocol::LogMark& stored);

  bool is_in_reach() const { return surroundings_.is_in_reach(user_); }
  std::uint64_t last_entry() const { return last_entry_; }
  bool is_pending(std::uint64_t entry) const;
  /// When the newest of the pending entries up to this one was committed.
  std::optional<Time> pending_since(std::uint64_t entry) const;

  /// Ends the pause after a worker that failed.
  void try_again();
  /// Lets the worker finish and leave, and starts no other. Returns whether it has left.
  bool wind_up();
  /// Stops listening to it.
  void abandon() { worker_.reset(); }

 private:
  bool has_room() const;
  bool has_unsent(std::uint64_t entry) const;
  void start_worker();
  void hand_over(const protocol::LogOrder& order, Time now);
  void send_gathered();
  bool take_report(const std::string& frame);
  void pass_on(const std::string& problem);
  void dismiss();
  void mourn();

  const Surroundings& surroundings_;
  std::string user_;

  std::optional<Channel> worker_;
  /// The outbox may have entries after last_sent_.
  bool is_behind_;
  /// The worker has yet to get all that an earlier one may have written.
  bool is_in_doubt_ = false;
  bool is_resting_ = false, is_leaving_ = false, is_winding_up_ = false;
  int failures_in_a_row_ = 0;
  Timer rest_, idle_, gatherer_;
  Time gathered_until_;

  std::uint64_t last_entry_ = 0, last_sent_ = 0;
  Time last_entry_at_;
  std::map<std::uint64_t, Time> pending_;
  std::map<std::string, protocol::LogMark> marks_;

  /// The bytes that the worker may still send.
  std::size_t credit_ = 0;
  Time problems_since_;
  int problems_ = 0;
};

}  // namespace roost::daemon

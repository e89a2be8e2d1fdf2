#pragma once

#include <deque>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "protocol/worker.pb.h"
#include "worker/clock.h"
#include "worker/threads.h"

namespace roost::worker {

/// Says when a user's next mail may go. A loop of a thousand submits makes a thousand notices, so past the
/// first few they gather, for ever longer, and go as one. A lull ends that.
class MailPace {
 public:
  void note_arrival(Clock::time_point now);
  bool is_gathering() const { return singles_left_ == 0; }
  /// For what has gathered.
  Clock::time_point due() const;
  void note_sent(Clock::time_point now);

 private:
  static constexpr int singles = 20;
  static constexpr Clock::duration first_pause = std::chrono::seconds{10};

  int singles_left_ = singles;
  Clock::duration pause_ = first_pause;
  Clock::time_point last_arrival_, last_sent_;
};

/// Takes the notices among the outbox's entries, and has each delivered. The outbox keeps them until then.
class NoticeDesk {
 public:
  /// Gets entries of one lane, and blocks. It gets them again later if it returns false, and a few times if
  /// it throws. After that, what it throws goes to the daemon's log.
  using Deliver = std::function<bool(const protocol::LogOrder&)>;

  NoticeDesk(Threads& threads, Deliver deliver) : threads_{threads}, deliver_{std::move(deliver)} {}

  /// Leaves the other entries in the order.
  void take_from(protocol::LogOrder& order, Clock::time_point now);
  /// Starts what is due, and returns when more will be.
  std::optional<Clock::time_point> start_due(Clock::time_point now);
  /// For a worker that is ending: what has gathered goes now, and the rest waits for its successor.
  void hurry() { is_hurried_ = true; }
  std::size_t under_way() const { return under_way_; }
  std::vector<protocol::LogReport> take_reports() { return std::exchange(reports_, {}); }

 private:
  struct Lane {
    std::deque<protocol::LogEntry> waiting;
    /// The next must wait.
    bool is_busy = false;
    /// The outbox forgets all of a lane up to an entry, so it hears of `last_taken` once none is unfinished.
    std::size_t unfinished = 0;
    std::uint64_t last_taken = 0;
  };
  struct Batch {
    std::string lane;
    protocol::LogOrder order;
    int tries = 0, crashes = 0;
  };

  std::optional<Clock::time_point> start_mail(Clock::time_point now);
  std::optional<Clock::time_point> start_retries(Clock::time_point now);
  void start_next(const std::string& name, std::size_t count);
  void start(Batch batch);
  void finish(Batch batch, bool is_done, const std::string& problem);

  Threads& threads_;
  Deliver deliver_;
  std::map<std::string, Lane> lanes_;
  /// The lanes of commands that wait, and are not busy.
  std::deque<std::string> line_;
  std::multimap<Clock::time_point, Batch> retries_;
  MailPace pace_;
  std::size_t under_way_ = 0;
  bool is_hurried_ = false;
  std::vector<protocol::LogReport> reports_;
};

/// A Deliver that runs roost-notify. `record` is its file of what has been delivered.
bool run_notifier(const std::string& home, const std::string& record, const protocol::LogOrder& entries);

}  // namespace roost::worker

#pragma once

#include <sys/types.h>

#include <chrono>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <vector>

#include "keeper/host.h"
#include "keeper/record_file.h"
#include "keeper/signals.h"
#include "launch/launch.pb.h"

namespace roost::keeper {

/// The supervisors that this keeper has forked. One that has seen a run through stays a moment for the next,
/// since a new process costs more than a short job does.
class Crew {
 public:
  /// `after_fork` closes what a child must not keep open.
  Crew(const Host& host, const Signals& signals, std::function<void()> after_fork);

  /// Hands the run, with the lock on its record, to a supervisor, and returns which.
  pid_t assign(const launch::Launch& launch, const RecordFile& record);

  /// Forks for something that may block, and that nobody waits for. Its errors go to the journal.
  void send_on_errand(const std::function<void()>& errand);

  /// Readable when a supervisor has made progress.
  int progress_fd() const { return progress_in_.fd(); }
  /// Does not block. A state of ENDED means that its supervisor is free.
  std::optional<launch::RunState> next_progress();

  void note_idle(pid_t supervisor);
  void note_exit(pid_t pid);
  bool has(pid_t pid) const { return sockets_.contains(pid) || on_errands_.contains(pid); }

  /// Ends those that have been idle for long, or all idle ones. Returns how soon to call again.
  std::optional<std::chrono::milliseconds> dismiss_idle(bool all);

 private:
  using Clock = std::chrono::steady_clock;

  pid_t hire(const RecordFile& record);
  void leave_keeper();
  [[noreturn]] void work(const os::File& socket);

  const Host& host_;
  const Signals& signals_;
  std::function<void()> after_fork_;
  os::File progress_in_, progress_out_;
  /// A supervisor that finds its own closed leaves.
  std::map<pid_t, os::File> sockets_;
  std::set<pid_t> on_errands_;
  /// The longest idle comes first.
  std::vector<std::pair<Clock::time_point, pid_t>> idle_;
};

}  // namespace roost::keeper

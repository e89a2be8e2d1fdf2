#pragma once

#include <sys/types.h>

#include <chrono>
#include <cstdint>
#include <deque>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <system_error>
#include <utility>
#include <vector>

#include "protocol/worker.pb.h"
#include "worker/backlog.h"
#include "worker/clock.h"
#include "worker/log_file.h"
#include "worker/threads.h"

namespace roost::worker {

struct Delays {
  Clock::duration sync = std::chrono::seconds{1};
  Clock::duration retry = std::chrono::seconds{10};
};

/// Takes entries of the outbox through three steps: accepted, written, synced. It keeps them until the last,
/// so that a failure at any step is mended as a crash is: by looking at what reached the log and writing the
/// rest.
///
/// All of this lives on one thread, which touches no log itself. Each log has at most one write under way and
/// each volume at most one sync, and neither waits for the other.
class LogWriter {
 public:
  LogWriter(Threads& threads, Delays delays) : threads_{threads}, delays_{delays} {}

  void accept(protocol::LogOrder order);

  /// Starts the syncs and retries that are due, and returns when the next one will be.
  std::optional<Clock::time_point> start_due();

  /// From now on syncs are not put off, and a log that has failed gets one more try.
  void hurry();

  /// What has happened since the last call, in reports that are small enough for the daemon to take.
  std::vector<protocol::LogReport> take_reports() { return std::exchange(reports_, {}); }

  bool empty() const { return logs_.empty(); }

 private:
  struct Mark {
    std::uint64_t sequence = 0;
    std::uint64_t offset = 0;
  };
  using Marks = std::vector<std::pair<std::string, Mark>>;

  struct Log {
    std::vector<Entry> unsynced;
    Mark written, synced;
    std::uint64_t handled = 0;
    bool doubtful = false;  // Entries after `written` may be in the file all the same.
    bool writing = false;
    bool awaits_retry = false;
    bool complained = false;
  };

  struct Volume {
    std::set<std::string> dirty;
    Clock::time_point due;
    bool syncing = false;
  };
  using VolumeId = std::optional<dev_t>;  // Logs with nothing to sync share the absent one.

  void start_write(const std::string& path);
  void on_written(const std::string& path, std::uint64_t sequence, const Appended& appended);
  void on_write_failed(const std::string& path, std::uint64_t sequence, const std::system_error& error);
  void start_sync(VolumeId id, Volume& volume);
  void on_synced(const Marks& marks);
  void on_sync_failed(const Marks& marks, const std::system_error& error);
  void retry_later(const std::string& path, Log& log);
  protocol::LogReport& report();
  void report_handled(Log& log, std::uint64_t sequence);
  void complain(Log& log, const std::system_error& error);

  Threads& threads_;
  Delays delays_;
  bool hurried_ = false;
  std::map<std::string, Log> logs_;  // Only those with unsynced entries.
  std::map<VolumeId, Volume> volumes_;
  std::deque<std::pair<Clock::time_point, std::string>> retries_;
  std::vector<protocol::LogReport> reports_;
};

}  // namespace roost::worker

#pragma once

#include <sys/types.h>

#include <cstdint>

#include "client/pool.h"
#include "model/ids.h"
#include "terminal/terminal.pb.h"

// All that a session's client asks of the daemon.
namespace roost::interactive {

struct Target {
  Home home;
  JobId job;
  int rank = 0;
  std::uint64_t run = 0;
};

/// The job's latest run. Throws if the job is not ours, or has had no such run.
Target find_target(client::Pool& pool, JobId job, std::uint32_t rank);

/// What has become of the run.
terminal::Finding look_at(const Target& target);

/// A child that looks, and calls the run if it can. That may take a minute, in which keys must still work.
class Scout {
 public:
  explicit Scout(const Target& target);
  Scout(const Scout&) = delete;
  ~Scout();

  /// When it is readable, `report` does not block.
  int fd() const { return socket_.fd(); }
  struct Report {
    terminal::Finding finding;
    /// Present if the run is RUNNING.
    os::File line;
  };
  Report report() const;

 private:
  os::File socket_;
  pid_t pid_ = 0;
};

}  // namespace roost::interactive

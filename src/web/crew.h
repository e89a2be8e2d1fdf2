#pragma once

#include <condition_variable>
#include <cstdint>
#include <deque>
#include <functional>
#include <memory>
#include <mutex>

#include "overview/own_jobs.h"
#include "overview/viewer.h"

namespace roost::web {

/// One thread's ways to the pool. None of them starts it.
class Sources {
 public:
  explicit Sources(const Home& home);

  overview::Viewer& viewer() { return viewer_; }
  overview::OwnJobs& own_jobs() { return own_jobs_; }
  /// For what anyone is shown.
  client::Pool& pool() { return pool_; }
  /// It is valid until the next call.
  const overview::Snapshot& snapshot() { return *(snapshot_ = viewer_.snapshot()); }

  /// Drops all that it has kept, if the server has acted on jobs since it last heard.
  void catch_up(std::uint64_t actions);

 private:
  overview::Viewer viewer_;
  overview::OwnJobs own_jobs_;
  client::Pool pool_;
  std::shared_ptr<const overview::Snapshot> snapshot_;
  std::uint64_t actions_ = 0;
};

/// Threads for work that blocks. One may be stuck on a user's file system for good, so nothing waits for
/// them: they end with the process.
class Crew {
 public:
  using Task = std::function<void(Sources&)>;

  Crew(const Home& home, int threads);

  /// Returns false if too many tasks wait already.
  [[nodiscard]] bool take(Task task);

 private:
  [[noreturn]] void work(const Home& home);

  std::mutex mutex_;
  std::condition_variable has_task_;
  std::deque<Task> tasks_;
};

}  // namespace roost::web

#pragma once

#include <condition_variable>
#include <functional>
#include <memory>
#include <mutex>
#include <string>
#include <thread>

#include "daemon/batch.h"
#include "loop/loop.h"
#include "store/store.h"

namespace roost::daemon {

/// Commits on a thread of its own, one batch at a time. What happens meanwhile makes up the next batch.
class Committer {
 public:
  /// `on_done` is called in the loop.
  Committer(Loop& loop, store::Store& store, std::string host, std::function<void(Batch&)> on_done);
  ~Committer();

  bool is_busy() const { return is_busy_; }
  /// `meanwhile` runs on this thread while the disk works, and before `on_done`.
  void commit(Batch batch, const Callback& meanwhile);

 private:
  void serve();

  Loop& loop_;
  store::Store& store_;
  std::string host_;
  std::function<void(Batch&)> on_done_;
  bool is_busy_ = false;

  std::mutex mutex_;
  std::condition_variable wake_;
  std::shared_ptr<Batch> next_;
  bool is_closing_ = false;
  std::thread thread_;
};

}  // namespace roost::daemon

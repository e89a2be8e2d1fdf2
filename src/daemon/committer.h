#pragma once

#include <condition_variable>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <thread>
#include <vector>

#include "controller/effects.h"
#include "daemon/loop.h"
#include "store/store.h"

namespace roost::daemon {

/// One turn's effects, on their way through the store.
struct Batch {
  struct Recall {
    controller::Caller caller;
    protocol::Act request;
    std::vector<store::Recalled> sets;
  };

  controller::Effects effects;
  bool wants_outbox = false;
  /// The connection to the keeper that the orders are meant for.
  std::uint64_t keeper_connection = 0;

  // Filled in by the store. The other lookups become answers.
  std::vector<Recall> recalls;
  std::vector<store::Recalled> outcomes;
  protocol::LogOrder outbox;
  /// Present if the changes could not be written.
  std::optional<std::string> failure;
};

/// Commits on a thread of its own, one batch at a time. What happens meanwhile makes up the next batch.
class Committer {
 public:
  /// `on_done` is called in the loop.
  Committer(Loop& loop, store::Store& store, std::function<void(Batch&)> on_done);
  ~Committer();

  bool is_busy() const { return is_busy_; }
  void commit(Batch batch);

 private:
  void serve();

  Loop& loop_;
  store::Store& store_;
  std::function<void(Batch&)> on_done_;
  bool is_busy_ = false;

  std::mutex mutex_;
  std::condition_variable wake_;
  std::shared_ptr<Batch> next_;
  bool is_closing_ = false;
  std::thread thread_;
};

}  // namespace roost::daemon

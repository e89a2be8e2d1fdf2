#pragma once

#include <cstddef>
#include <functional>
#include <memory>

namespace roost::worker {

/// Runs calls that may block for ever, each on a thread of its own up to a limit, for an owner that must not.
/// Threads start when there is work and end when there is none, but for one that waits for the next call.
class Threads {
 public:
  using Sequel = std::function<void()>;  // What the owner's thread does with a call's outcome.
  using Call = std::function<Sequel()>;

  explicit Threads(std::size_t limit);
  Threads(const Threads&) = delete;
  Threads& operator=(const Threads&) = delete;
  /// Waits for nothing: a call that is stuck is left behind, and its sequel never runs.
  ~Threads();

  void start(Call call);

  /// Readable while there are sequels to run.
  int fd() const;
  void run_sequels();

  /// Whether any call's sequel has yet to run.
  bool busy() const { return unfinished_ > 0; }
  std::size_t unfinished() const { return unfinished_; }

 private:
  struct Shared;
  std::shared_ptr<Shared> shared_;
  std::size_t limit_;
  std::size_t unfinished_ = 0;
};

}  // namespace roost::worker

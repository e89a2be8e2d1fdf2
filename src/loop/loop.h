#pragma once

#include <functional>
#include <initializer_list>
#include <memory>
#include <optional>

#include "model/time.h"
#include "os/file.h"

// The event loop. Asio does the work; this keeps its headers, which are slow to compile, in one file.
// No callback comes after the object that it was given to has been destroyed.
namespace roost {

using Callback = std::function<void()>;

class Loop {
 public:
  Loop();
  ~Loop();

  /// Passes on what a callback throws.
  void run();
  /// Calls back for what has happened already, and does not wait.
  void catch_up();
  /// These two are the only calls that other threads may make.
  void stop();
  void post(Callback callback);
  /// Every loop that asks for a signal gets it.
  void on_signals(std::initializer_list<int> signals, const std::function<void(int)>& callback);

 private:
  friend class Timer;
  friend class Descriptor;
  struct State;
  std::unique_ptr<State> state_;
};

class Timer {
 public:
  Timer(Loop& loop, Callback callback);

  /// Replaces the time that was set before.
  void set(std::optional<Time> time);

 private:
  struct State;
  std::shared_ptr<State> state_;
};

/// A file that does not block.
class Descriptor {
 public:
  Descriptor(Loop& loop, os::File file);

  int fd() const;
  /// Gives the file back. It still does not block.
  os::File release();
  /// Each calls back once.
  void when_readable(Callback callback);
  void when_writable(Callback callback);
  /// A socket is shut in both directions, as when its other end has closed.
  void when_hung_up(Callback callback);

 private:
  struct State;
  std::shared_ptr<State> state_;
};

}  // namespace roost

#pragma once

#include <cstdint>
#include <memory>

#include "loop/loop.h"

namespace roost::daemon {

/// The thread that moves the bytes of every Splice, so that no transfer delays the loop, nor the loop a
/// transfer. It starts with the first of them, and must outlive them all.
class Splicer {
 public:
  explicit Splicer(Loop& loop);
  ~Splicer();

 private:
  friend class Splice;
  struct State;
  State& state();

  Loop& loop_;
  std::unique_ptr<State> state_;
};

/// Passes bytes both ways between two sockets, and each side's end to the other. It holds one chunk for each
/// direction at most. Destroying it closes both.
class Splice {
 public:
  /// `on_end` comes in the loop when both directions have ended, and may destroy this.
  Splice(Splicer& splicer, os::File one, os::File other, Callback on_end);
  Splice(const Splice&) = delete;
  Splice& operator=(const Splice&) = delete;
  ~Splice();

 private:
  Splicer::State& splicer_;
  std::uint64_t id_;
};

}  // namespace roost::daemon

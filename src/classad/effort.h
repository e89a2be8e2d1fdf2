#pragma once

#include <cstdint>
#include <limits>
#include <utility>

// A count of the work that this thread has done for users' text. A step is one node of an expression, or
// other work that takes about as long: a few hundredths of a microsecond. Unlike a clock, it reads the same
// each time.
namespace roost::classad {

/// Copying or comparing this many bytes is a step.
inline constexpr std::uint64_t bytes_per_step = 32;

namespace detail {
inline constinit thread_local std::uint64_t steps_taken = 0;
inline constinit thread_local std::uint64_t last_step_allowed = std::numeric_limits<std::uint64_t>::max();
}  // namespace detail

inline void count_steps(std::uint64_t steps) { detail::steps_taken += steps; }

/// Under the innermost Allowance.
inline std::uint64_t steps_left() {
  return detail::steps_taken < detail::last_step_allowed ? detail::last_step_allowed - detail::steps_taken
                                                         : 0;
}

/// The steps that have been taken since it was made.
class Tally {
 public:
  std::uint64_t steps() const { return detail::steps_taken - start_; }

 private:
  std::uint64_t start_ = detail::steps_taken;
};

/// Bounds all evaluations together while it lives: once it is spent, each gives `error` at once. An allowance
/// within another has its steps in full, so that its results do not depend on who asked for them.
class Allowance {
 public:
  explicit Allowance(std::uint64_t steps)
      : last_{detail::steps_taken + steps}, outer_{std::exchange(detail::last_step_allowed, last_)} {}
  Allowance(const Allowance&) = delete;
  Allowance& operator=(const Allowance&) = delete;
  ~Allowance() { detail::last_step_allowed = outer_; }

  bool is_spent() const { return detail::steps_taken >= last_; }

 private:
  std::uint64_t last_, outer_;
};

}  // namespace roost::classad

#pragma once

#include <algorithm>
#include <cstddef>

#include "classad/effort.h"
#include "classad/evaluate.h"

namespace roost::classad {

/// Ends the whole evaluation, so that no isError() or `?:` can catch it and spend more.
struct OverBudget {};

/// The work that one evaluation may still do. It is counted as the thread's when the budget ends.
class Budget {
 public:
  Budget() = default;
  Budget(const Budget&) = delete;
  Budget& operator=(const Budget&) = delete;
  ~Budget() {
    count_steps(has_run_out_ ? given_ : given_ - steps_ + (given_bytes() - bytes_) / bytes_per_step);
  }

  void spend_steps(std::size_t steps) { spend(steps, 0); }
  void spend_bytes(std::size_t bytes) { spend(0, bytes); }

  /// For callers that an exception must not pass through.
  [[nodiscard]] bool try_spend(std::size_t steps, std::size_t bytes) noexcept {
    has_run_out_ |= steps > steps_ || bytes > bytes_;
    if (has_run_out_) return false;
    steps_ -= steps;
    bytes_ -= bytes;
    return true;
  }

 private:
  void spend(std::size_t steps, std::size_t bytes) {
    if (!try_spend(steps, bytes)) throw OverBudget{};
  }

  std::size_t given_bytes() const { return given_ == max_steps ? max_bytes : given_ * bytes_per_step; }

  std::size_t given_ = std::min<std::size_t>(max_steps, steps_left());
  std::size_t steps_ = given_;
  std::size_t bytes_ = given_bytes();
  bool has_run_out_ = false;
};

}  // namespace roost::classad

#pragma once

#include <cstddef>

#include "classad/evaluate.h"

namespace roost::classad {

/// Ends the whole evaluation, so that no isError() or `?:` can catch it and spend more.
struct OverBudget {};

/// The work that one evaluation may still do.
class Budget {
 public:
  void spend_steps(std::size_t steps) { spend(steps, 0); }
  void spend_bytes(std::size_t bytes) { spend(0, bytes); }

  /// For callers that an exception must not pass through.
  [[nodiscard]] bool try_spend(std::size_t steps, std::size_t bytes) noexcept {
    if (steps > steps_ || bytes > bytes_) return false;
    steps_ -= steps;
    bytes_ -= bytes;
    return true;
  }

 private:
  void spend(std::size_t steps, std::size_t bytes) {
    if (!try_spend(steps, bytes)) throw OverBudget{};
  }

  std::size_t steps_ = max_steps;
  std::size_t bytes_ = max_bytes;
};

}  // namespace roost::classad

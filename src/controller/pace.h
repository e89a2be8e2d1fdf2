#pragma once

#include <algorithm>
#include <optional>

#include "model/time.h"

namespace roost::controller {

/// Keeps some work that may take several turns to a fifth of the controller's time, however often it is
/// wanted.
class Pace {
 public:
  bool allows(Time now) const { return !began_ && next(now) <= now; }
  /// When to ask again. While the work goes on, that is at once.
  Time next(Time now) const { return std::max(rested_at_, now); }
  bool is_under_way() const { return began_.has_value(); }

  void begin(Time now) { began_ = now; }
  /// For the start of each turn.
  void note(bool is_done, Time now) {
    if (!began_ || (!is_done && now - *began_ < longest_rest)) return;
    rested_at_ = now + std::min(4 * (now - *began_), longest_rest);
    began_.reset();
  }
  void set_back(Duration step) {
    rested_at_ -= step;
    if (began_) *began_ -= step;
  }

 private:
  static constexpr Duration longest_rest = std::chrono::seconds{30};

  std::optional<Time> began_;
  Time rested_at_;
};

}  // namespace roost::controller

#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "term/output.h"

namespace roost::term {

/// "[####------]", with `cells` between the brackets. It is empty only for none, and full only for all.
std::string bar(const Display& display, std::int64_t part, std::int64_t whole, std::size_t cells);

/// One line on standard error that is drawn over and over, if that is a terminal. The line is wiped when the
/// object goes, and also when a signal ends the process. There can be one at a time.
class ProgressBar {
 public:
  ProgressBar();
  ProgressBar(const ProgressBar&) = delete;
  ~ProgressBar();

  bool is_visible() const { return is_visible_; }

  /// Draws "[####------] 4/10  DETAIL".
  void show(std::int64_t done, std::int64_t total, std::string_view detail);

  /// Call this before writing anything else to the terminal.
  void clear();

 private:
  bool is_visible_;
  std::vector<int> caught_signals_;
};

}  // namespace roost::term

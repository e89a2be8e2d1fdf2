#pragma once

#include <deque>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "top/errand.h"
#include "top/line.h"
#include "top/terminal.h"

namespace roost::top {

/// Where a key that moves leads among `count` places, or nothing for any other key.
std::optional<std::size_t> moved(Key key, std::size_t place, std::size_t count, std::size_t page);

/// The latest lines of a stream, as a terminal would leave them: a progress bar that redraws itself is one
/// line, and colours are dropped.
class Transcript {
 public:
  /// Returns how many old lines made way.
  std::size_t add(std::string_view bytes);

  std::size_t size() const { return lines_.size() - (lines_.back().empty() ? 1 : 0); }
  /// Broken to the width.
  Lines rows_of(std::size_t line, std::size_t columns) const;

 private:
  /// The last is still being written.
  std::deque<std::string> lines_{1};
  bool is_at_start_ = false;
};

/// What a command prints, while it does.
class Pager {
 public:
  /// One that `follows` stays at the end of the text, except while it is scrolled back.
  Pager(const std::vector<std::string>& words, bool follows);

  int descriptor() const { return errand_.descriptor(); }
  void read();
  void scroll(Key key);
  Lines draw(Size size);

 private:
  /// The line that is at the top when the end is in view.
  std::size_t last_top() const;
  std::string state() const;

  std::string title_;
  Errand errand_;
  Transcript transcript_;
  Size room_;
  std::size_t top_ = 0;
  bool is_at_end_;
};

}  // namespace roost::top

#pragma once

#include <chrono>
#include <cstdint>
#include <deque>
#include <memory>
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

/// What a command prints, kept up to date.
class Pager {
 public:
  enum class Kind : std::uint8_t {
    /// Is read from its start.
    report,
    /// These stay at their end, except while they are scrolled back.
    latest,
    /// Its command goes on by itself, and is run again only if it fails.
    stream,
  };

  Pager(std::vector<std::string> words, Kind kind);

  int descriptor() const { return errand_->descriptor(); }
  void read();
  /// Runs the command again, if it is time for that.
  void renew();
  void scroll(Key key);
  Lines draw(Size size);

 private:
  using Clock = std::chrono::steady_clock;

  /// The line that is at the top when the end is in view.
  std::size_t last_top() const;
  std::string state() const;

  std::vector<std::string> words_;
  Kind kind_;
  std::unique_ptr<Errand> errand_;
  Clock::time_point started_at_ = Clock::now();
  /// Once the command has ended, unless that is final.
  std::optional<Clock::time_point> renewal_;
  Transcript transcript_;
  /// Of a later run, until there is enough of it to take the other's place.
  std::optional<Transcript> next_;
  Size room_;
  std::size_t top_ = 0;
  bool is_at_end_;
};

}  // namespace roost::top

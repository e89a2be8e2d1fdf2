#pragma once

#include <cstddef>
#include <map>
#include <span>
#include <string>
#include <string_view>

#include "overview/model.h"
#include "top/line.h"

namespace roost::top {

/// A stretch of a bar.
struct Segment {
  /// Empty for use that is nobody's in particular.
  std::string_view user;
  double amount = 0;
  bool is_outside = false;
};

/// Tells users apart by colour, or where there is none by a letter. Each keeps theirs while others come and
/// go.
class Palette {
 public:
  explicit Palette(bool has_colour) : has_colour_{has_colour} {}

  void welcome(const overview::Snapshot& pool);

  Pen pen(std::string_view user) const;
  Line name(std::string_view user) const { return {user.empty() ? "?" : user, pen(user)}; }

  /// However small a segment is, it gets a cell if there are enough; and so does what is free.
  Line bar(std::span<const Segment> segments, double total, std::size_t width) const;
  /// One cell, for the legend.
  Line swatch(const Segment& segment) const { return bar({&segment, 1}, segment.amount, 1); }

 private:
  struct Mark {
    Colour colour;
    std::string letter;
  };

  bool has_colour_;
  std::map<std::string, Mark, std::less<>> marks_;
};

/// A plain bar, for a part from 0 to 1.
Line gauge(double part, std::size_t width, Pen pen);

/// "97%"
std::string percent(double part);
/// "1.5G"
std::string size_text(std::int64_t bytes);
/// "0.3", "12.5", "128"
std::string cores_text(double cores);
/// "3m05s"
std::string span_text(Duration duration);
/// Without a last part that is 0: "25m", "8h", "2h10m".
std::string short_span_text(Duration duration);

}  // namespace roost::top

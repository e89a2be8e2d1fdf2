#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "term/table.h"

// What a screen is made of. Nothing here knows a terminal, so a screen can also be printed.
namespace roost::top {

/// The values from `first_user` on tell users apart.
enum class Colour : std::uint8_t { plain, faint, accent, warning, trouble, first_user };
inline constexpr std::size_t user_colours = 10;

struct Pen {
  Colour colour = Colour::plain;
  bool is_bold = false, is_reversed = false;
};

inline constexpr Pen bold{.is_bold = true}, faint{Colour::faint}, accent{Colour::accent, true},
    warning{Colour::warning}, trouble{Colour::trouble, true};

struct Size {
  std::size_t columns = 0, rows = 0;
};

/// What the terminal can show.
struct Abilities {
  bool has_colour = false, has_unicode = false;
};

class Line {
 public:
  struct Span {
    std::string text;
    Pen pen;
  };

  Line() = default;
  Line(std::string_view text, Pen pen = {}) { add(text, pen); }

  /// The text may be anyone's: see legible().
  Line& add(std::string_view text, Pen pen = {});
  Line& add(const Line& more);
  Line& repeat(std::string_view glyph, std::size_t count, Pen pen = {});

  /// To exactly this width. A cut ends in an ellipsis.
  Line& fit(std::size_t columns, term::Align align = term::Align::left);
  Line& highlight();

  /// The place in the lists that a click on it selects.
  Line& stand_for(std::size_t place);
  std::optional<std::size_t> place() const { return place_; }

  std::size_t width() const { return width_; }
  std::span<const Span> spans() const { return spans_; }

 private:
  void cut(std::size_t columns);

  std::vector<Span> spans_;
  std::size_t width_ = 0;
  std::optional<std::size_t> place_;
};

using Lines = std::vector<Line>;

inline void append(Lines& lines, const Lines& more) { lines.insert(lines.end(), more.begin(), more.end()); }

/// `a - b`, or 0.
constexpr std::size_t less(std::size_t a, std::size_t b) { return a > b ? a - b : 0; }

/// With something at each end. The right one is left out where both do not fit.
Line spread(Line left, const Line& right, std::size_t columns);

/// A rule across the screen, with a title, and a remark at its end.
Line heading(const Line& title, const Line& remark, std::size_t columns);

/// Valid UTF-8 that can neither drive a terminal nor reorder what stands beside it.
std::string legible(std::string_view text);

/// Legible text at the same width, for a terminal that is not in UTF-8.
std::string to_ascii(std::string_view text);

}  // namespace roost::top

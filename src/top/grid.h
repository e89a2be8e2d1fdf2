#pragma once

#include <cstddef>
#include <span>
#include <string_view>
#include <vector>

#include "top/line.h"

namespace roost::top {

struct Column {
  /// From this rank on, a column goes before the others move closer together.
  static constexpr int luxury = 4;

  std::string_view heading = {};
  term::Align align = term::Align::left;
  /// Where room is short, the highest goes first. 0 stays.
  int rank = 0;
  /// If not 0, the column may be cut to this width.
  std::size_t least = 0;
};

/// Columns that fit a width. One whose cells are all empty is left out.
class Grid {
 public:
  Grid(std::span<const Column> columns, std::span<const Lines> rows, std::size_t width);

  /// The column of that heading gets the mark.
  Line headings(std::string_view marked, std::string_view mark) const;
  Line row(const Lines& cells) const;

  /// Where the last column begins.
  std::size_t last_start() const;

 private:
  std::size_t total() const;

  std::span<const Column> columns_;
  /// 0 for one that is left out.
  std::vector<std::size_t> widths_;
  std::size_t gap_ = 2;
};

}  // namespace roost::top

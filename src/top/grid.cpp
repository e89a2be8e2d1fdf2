#include "top/grid.h"

#include <algorithm>

namespace roost::top {
namespace {

/// Where the selected row has its pointer.
constexpr std::size_t margin = 1;

}  // namespace

Grid::Grid(std::span<const Column> columns, std::span<const Lines> rows, std::size_t width)
    : columns_{columns}, widths_(columns.size()) {
  std::vector<std::size_t> wanted(columns.size());
  for (std::size_t i = 0; i < columns.size(); ++i) {
    for (const Lines& cells : rows) wanted[i] = std::max(wanted[i], cells[i].width());
    if (wanted[i] > 0) wanted[i] = std::max(wanted[i], columns[i].heading.size() + 1);
    widths_[i] = columns[i].least > 0 ? std::min(wanted[i], columns[i].least) : wanted[i];
  }
  const int highest = std::max(std::ranges::max(columns, {}, &Column::rank).rank, Column::luxury);
  for (int rank = highest; rank > 0 && total() > width; --rank) {
    for (std::size_t i = 0; i < columns.size(); ++i) {
      if (columns[i].rank == rank) widths_[i] = wanted[i] = 0;
    }
    if (rank <= Column::luxury && total() > width) gap_ = 1;
  }
  // What is left goes in turns to the columns that were cut.
  for (std::size_t spare = less(width, total()), before = 0; spare != before;) {
    before = spare;
    for (std::size_t i = 0; i < columns.size() && spare > 0; ++i) {
      if (widths_[i] == wanted[i]) continue;
      ++widths_[i];
      --spare;
    }
  }
}

std::size_t Grid::total() const {
  std::size_t sum = 0;
  for (const std::size_t width : widths_) sum += width > 0 ? width + gap_ : 0;
  return margin + less(sum, gap_);
}

std::size_t Grid::last_start() const { return total() - widths_.back(); }

Line Grid::headings(std::string_view marked, std::string_view mark) const {
  Lines cells;
  cells.reserve(columns_.size());
  for (const Column& column : columns_) {
    const bool is_marked = column.heading == marked;
    cells.push_back(is_marked ? Line{column.heading, bold}.add(mark, accent) : Line{column.heading, faint});
  }
  return row(cells);
}

Line Grid::row(const Lines& cells) const {
  Line line;
  for (std::size_t i = 0; i < cells.size(); ++i) {
    if (widths_[i] == 0) continue;
    line.repeat(" ", line.width() == 0 ? margin : gap_)
        .add(Line{cells[i]}.fit(widths_[i], columns_[i].align));
  }
  return line;
}

}  // namespace roost::top

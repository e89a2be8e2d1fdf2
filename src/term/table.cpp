#include "term/table.h"

#include <algorithm>
#include <utility>

#include "term/width.h"
#include "text/printable.h"

namespace roost::term {
namespace {

constexpr std::size_t rows_in_a_batch = 4096;
constexpr std::size_t gap = 2;
/// Rather than show less of the last column than this, a row runs past the edge.
constexpr std::size_t narrowest_cut = 12;

}  // namespace

Table::Table(Output& output, std::vector<Column> columns)
    : output_{output},
      columns_{std::move(columns)},
      widths_(columns_.size()),
      needs_headings_{std::ranges::any_of(columns_, [](const Column& c) { return !c.heading.empty(); })} {}

void Table::add(std::vector<Cell> cells, Cell remark) {
  if (std::exchange(needs_headings_, false)) {
    Row headings;
    for (const Column& column : columns_)
      headings.cells.push_back({std::string{column.heading}, Style::bold});
    keep(std::move(headings));
  }
  keep({std::move(cells), std::move(remark)});
  if (rows_.size() >= rows_in_a_batch) finish();
}

void Table::finish() {
  for (const Row& row : rows_) write(row);
  rows_.clear();
}

void Table::keep(Row row) {
  row.cells.resize(columns_.size());
  for (std::size_t i = 0; i < columns_.size(); ++i) {
    row.cells[i].text = text::printable(row.cells[i].text);
    widths_[i] = std::max(widths_[i], display_width(row.cells[i].text));
  }
  row.remark.text = text::printable(row.remark.text);
  rows_.push_back(std::move(row));
}

void Table::write(const Row& row) {
  std::string line;
  std::size_t written = 0;
  std::size_t column_start = 0;
  for (std::size_t i = 0; i < columns_.size(); column_start += widths_[i++] + gap) {
    const Cell& cell = row.cells[i];
    if (cell.text.empty()) continue;
    const std::size_t width = display_width(cell.text);
    const std::size_t start = column_start + (columns_[i].align == Align::right ? widths_[i] - width : 0);
    line.append(start - written, ' ');
    line += output_.paint(cell.style, i + 1 == columns_.size() ? fit(cell.text, start) : cell.text);
    written = start + width;
  }

  if (!row.remark.text.empty() && output_.display().is_terminal()) {
    const std::size_t indent = widths_.front() + gap;
    line.append("\n")
        .append(indent, ' ')
        .append(output_.paint(row.remark.style, fit(row.remark.text, indent)));
  } else if (!row.remark.text.empty()) {
    line.append(gap, ' ').append("(").append(row.remark.text).append(")");
  }
  output_.line(line);
}

std::string Table::fit(std::string_view text, std::size_t indent) const {
  const auto columns = output_.display().columns;
  if (!columns) return std::string{text};
  return cut_to_width(text, std::max(*columns, indent + narrowest_cut) - indent);
}

}  // namespace roost::term

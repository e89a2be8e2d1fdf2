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
/// Rather than show less of it than this, columns that need room are left out.
constexpr std::size_t comfortable_cut = 20;

}  // namespace

Table::Table(Output& output, std::vector<Column> columns) : output_{output}, columns_{std::move(columns)} {
  for (const Column& column : columns_) widths_.push_back(display_width(column.heading));
}

void Table::add(std::vector<Cell> cells, Cell remark) {
  keep({std::move(cells), std::move(remark)});
  if (rows_.size() >= rows_in_a_batch) write_batch(false);
}

void Table::finish() { write_batch(true); }

void Table::write_batch(bool is_last) {
  if (shown_.empty() && !rows_.empty()) {
    choose_columns(is_last);
    Row headings;
    for (const Column& column : columns_)
      headings.cells.push_back({std::string{column.heading}, Style::bold});
    if (std::ranges::any_of(columns_, [](const Column& c) { return !c.heading.empty(); })) write(headings);
  }
  for (const Row& row : rows_) write(row);
  rows_.clear();
}

void Table::choose_columns(bool has_all_rows) {
  for (std::size_t i = 0; i < columns_.size(); ++i) {
    const auto is_empty = [i](const Row& row) { return row.cells[i].text.empty(); };
    const bool is_unused = has_all_rows && std::ranges::all_of(rows_, is_empty);
    if (columns_[i].need != Need::if_used || !is_unused) shown_.push_back(i);
  }
  make_room(Need::if_room, comfortable_cut);
  make_room(Need::if_used, narrowest_cut);
}

void Table::make_room(Need need, std::size_t for_last) {
  const auto is_too_wide = [&] {
    std::size_t width = std::min(widths_[shown_.back()], for_last);
    for (std::size_t i = 0; i + 1 < shown_.size(); ++i) width += widths_[shown_[i]] + gap;
    return width > output_.display().columns.value_or(width);
  };
  for (std::size_t i = columns_.size(); i > 0 && shown_.size() > 1 && is_too_wide(); --i) {
    if (columns_[i - 1].need == need) std::erase(shown_, i - 1);
  }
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
  const Cell dash{"-", Style::dim};
  for (const std::size_t i : shown_) {
    const Cell& cell = row.cells[i].text.empty() && !columns_[i].heading.empty() ? dash : row.cells[i];
    const std::size_t width = display_width(cell.text);
    const std::size_t start = column_start + (columns_[i].align == Align::right ? widths_[i] - width : 0);
    column_start += widths_[i] + gap;
    if (cell.text.empty()) continue;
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

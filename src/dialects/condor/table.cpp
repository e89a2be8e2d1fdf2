#include "dialects/condor/table.h"

#include <unistd.h>

#include <algorithm>
#include <cstdio>

#include "os/error.h"
#include "term/harmless.h"
#include "term/output.h"
#include "term/width.h"

namespace roost::condor {
namespace {

constexpr std::size_t rows_to_size_by = 10'000;
/// A longer cell overflows its own row, so that one job cannot pad everyone's.
constexpr std::size_t widest_fit = 256;

bool starts_character(char byte) { return (static_cast<unsigned char>(byte) & 0xC0) != 0x80; }

std::string_view first_characters(std::string_view text, std::size_t count) {
  for (std::size_t i = 0; i < text.size(); ++i) {
    if (starts_character(text[i]) && count-- == 0) return text.substr(0, i);
  }
  return text;
}

void put(std::string_view text) {
  if (std::fwrite(text.data(), 1, text.size(), stdout) < text.size()) os::throw_errno("write");
}

}  // namespace

void print_text(std::string_view text) {
  static const bool is_terminal = ::isatty(STDOUT_FILENO) != 0;
  is_terminal ? put(term::harmless(text)) : put(text);
}

std::size_t terminal_width() { return term::Display::of(STDOUT_FILENO).columns.value_or(0); }

Table::Table(std::vector<Column> columns, TableStyle style)
    : columns_{std::move(columns)}, style_{std::move(style)} {
  if (!style_.has_header) return;
  for (Column& column : columns_) {
    const bool is_open_end =
        &column == &columns_.back() && column.width == 0 && !column.fits && !column.to_the_right;
    if (!is_open_end && !column.truncates)
      column.width = std::max(column.width, term::display_width(column.heading));
  }
}

void Table::add(Row row) {
  for (std::size_t i = 0; i < columns_.size(); ++i) {
    const std::size_t width = columns_[i].fits ? term::display_width(row[i]) : 0;
    if (width <= widest_fit) columns_[i].width = std::max(columns_[i].width, width);
  }
  if (is_streaming_) return print(row, false);
  held_.push_back(std::move(row));
  if (held_.size() == rows_to_size_by) release_held_rows();
}

void Table::finish() {
  if (!is_streaming_) release_held_rows();
}

void Table::release_held_rows() {
  if (style_.has_header && !(style_.spaces_header && held_.empty())) {
    Row headings;
    for (const Column& column : columns_) headings.push_back(column.heading);
    print(headings, true);
    if (style_.spaces_header) print_text("\n");
  }
  for (const Row& row : held_) print(row, false);
  held_.clear();
  is_streaming_ = true;
}

void Table::print(const Row& row, bool is_header) const {
  if (columns_.empty()) return;
  std::string line = style_.row_prefix;
  for (std::size_t i = 0; i < columns_.size(); ++i) {
    const Column& column = columns_[i];
    const std::string_view cell = column.truncates ? first_characters(row[i], column.width) : row[i];
    const std::size_t padding =
        column.width == 0 ? 0 : column.width - std::min(column.width, term::display_width(cell));
    if (i > 0 && column.has_prefix) line += style_.cell_prefix;
    if (column.to_the_right && !is_header) {
      line.append(padding, ' ').append(cell);
    } else {
      line.append(cell).append(padding, ' ');
    }
    if (i + 1 < columns_.size() && column.has_suffix) line += style_.cell_suffix;
  }
  if (style_.line_limit > 0) line.resize(first_characters(line, style_.line_limit).size());
  print_text(line += style_.row_suffix);
}

}  // namespace roost::condor

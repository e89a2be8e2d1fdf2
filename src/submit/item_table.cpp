#include "submit/item_table.h"

#include <algorithm>

#include "text/strings.h"

namespace roost::submit {
namespace {

constexpr std::size_t npos = std::string_view::npos;
constexpr char unit_separator = '\x1f';

/// The offset just past the quote that closes the cell that the text begins with, or npos.
std::size_t quoted_end(std::string_view text) {
  std::size_t at = 1;
  while ((at = text.find('"', at)) != npos && text.substr(at).starts_with("\"\"")) at += 2;
  return at == npos ? npos : at + 1;
}

/// Walks through the cells of a row, as RFC 4180 defines them.
class Cells {
 public:
  Cells(std::string_view row, char separator) : rest_{row}, separator_{separator} {}

  bool at_end() const { return at_end_; }
  std::string_view rest() const { return rest_; }

  /// With its quotes, if it has any. Empty past the end.
  std::string_view next() {
    std::size_t end = rest_.starts_with('"') ? quoted_end(rest_) : npos;
    was_quoted_ = end != npos && (end == rest_.size() || rest_[end] == separator_);
    if (!was_quoted_) end = std::min(rest_.find(separator_), rest_.size());
    const std::string_view cell = rest_.substr(0, end);
    at_end_ = end == rest_.size();
    rest_.remove_prefix(at_end_ ? end : end + 1);
    return cell;
  }
  bool was_quoted() const { return was_quoted_; }

  std::string next_value() {
    const std::string_view cell = next();
    return was_quoted_ ? text::replace_all(cell.substr(1, cell.size() - 2), "\"\"", "\"")
                       : std::string{text::trim(cell)};
  }

  bool only_empty_cells_follow() const {
    return std::ranges::all_of(rest_, [&](char c) { return c == separator_ || c == ' '; });
  }

 private:
  std::string_view rest_;
  char separator_;
  bool at_end_ = false, was_quoted_ = false;
};

/// Empty columns to the right do not count.
bool has_columns(std::string_view row, char separator, std::size_t columns) {
  Cells cells{row, separator};
  std::size_t count = 0;
  for (; count < columns && !cells.at_end(); ++count) cells.next();
  return count == columns && cells.only_empty_cells_follow();
}

bool has_quoted_cell(std::string_view row, char separator) {
  if (row.find('"') == npos) return false;
  for (Cells cells{row, separator}; !cells.at_end();) {
    cells.next();
    if (cells.was_quoted()) return true;
  }
  return false;
}

/// For a list that may be in HTCondor's own form. It is cut at cells only where that form makes little sense
/// of it.
std::optional<char> evident_separator(std::span<const std::string_view> rows, std::size_t columns) {
  const auto all = [&](auto holds) { return std::ranges::all_of(rows, holds); };
  const auto any = [&](auto holds) { return std::ranges::any_of(rows, holds); };
  const auto fit = [&](char separator) {
    return all([&](auto row) { return has_columns(row, separator, columns); });
  };
  if (columns == 1) return std::nullopt;
  if (fit('\t') && !all([](auto row) { return row.starts_with('\t'); }) &&
      !any([](auto row) { return row.find(",\t") != npos; })) {
    return '\t';
  }
  if (fit(';') && any([](auto row) { return row.find(';') < row.find_first_of(" \t,"); })) return ';';
  if (any([](auto row) { return has_quoted_cell(row, ','); }) && fit(',')) return ',';
  return std::nullopt;
}

std::optional<char> sheet_separator(std::span<const std::string_view> rows, std::size_t columns) {
  constexpr std::string_view separators = "\t;,";
  if (columns == 1) return std::nullopt;
  for (const char separator : separators) {
    if (std::ranges::all_of(rows, [&](auto row) { return has_columns(row, separator, columns); }))
      return separator;
  }
  for (const char separator : separators) {
    const auto has_it = [&](std::string_view row) { return row.find(separator) != npos; };
    if (2 * static_cast<std::size_t>(std::ranges::count_if(rows, has_it)) >= rows.size()) return separator;
  }
  return std::nullopt;
}

void end_field(std::string& fields, std::string_view field) { fields.append(field).push_back('\0'); }

void append_cells(std::string& fields, std::string_view row, char separator, std::size_t columns) {
  Cells cells{row, separator};
  for (; columns > 1; --columns) end_field(fields, cells.next_value());
  const std::string_view rest = cells.rest();
  const std::string last = cells.next_value();
  end_field(fields, cells.only_empty_cells_follow() ? last : text::trim(rest));
}

void append_words(std::string& fields, std::string_view row, std::size_t columns) {
  const bool has_units = row.find(unit_separator) != npos;
  for (row = text::trim(row); columns > 1; --columns) {
    const std::size_t end =
        std::min(has_units ? row.find(unit_separator) : row.find_first_of(", \t"), row.size());
    end_field(fields, text::trim(row.substr(0, end)));
    row = text::trim(row.substr(end));
    if (row.starts_with(has_units ? unit_separator : ',')) row = text::trim(row.substr(1));
  }
  end_field(fields, has_units ? text::trim(row.substr(0, row.find(unit_separator))) : row);
}

}  // namespace

RowSplitter::RowSplitter(std::span<const std::string_view> rows, std::size_t columns, bool is_sheet)
    : columns_{columns},
      is_sheet_{is_sheet},
      separator_{is_sheet ? sheet_separator(rows, columns) : evident_separator(rows, columns)} {}

void RowSplitter::append_fields(std::string& fields, std::string_view row) const {
  if (separator_) return append_cells(fields, row, *separator_, columns_);
  // Outside a sheet, quotes around a lone item are data unless a comma within explains them.
  const bool is_cell =
      columns_ == 1 &&
      (is_sheet_ || (row.starts_with('"') && row.find(',') != npos && quoted_end(row) == row.size()));
  if (is_cell) return append_cells(fields, row, ',', 1);
  append_words(fields, row, columns_);
}

bool RowSplitter::is_cut_short(std::string_view row) const {
  if (!is_sheet_ || row.find('"') == npos) return false;
  for (Cells cells{row, separator_.value_or(',')}; !cells.at_end(); cells.next()) {
    if (cells.rest().starts_with('"') && quoted_end(cells.rest()) == npos) return true;
  }
  return false;
}

bool RowSplitter::is_ragged(std::string_view row) const {
  return separator_ && !has_columns(row, *separator_, columns_);
}

bool RowSplitter::is_ambiguous(std::string_view row) const {
  if (separator_ || columns_ == 1 || row.find(' ') == npos || !has_columns(row, ',', columns_)) return false;
  std::string by_words, by_cells;
  append_words(by_words, row, columns_);
  append_cells(by_cells, row, ',', columns_);
  return by_words != by_cells && !has_quoted_cell(text::replace_all(row, ", ", ","), ',');
}

bool names_a_sheet(std::string_view path) {
  const std::string name = text::lower(path);
  return name.ends_with(".csv") || name.ends_with(".tsv");
}

bool is_empty_row(std::string_view line) { return line.find_first_not_of(" \t\f\v,;") == npos; }

std::vector<std::string> header_cells(std::string_view row) {
  const std::size_t first = row.find_first_of("\t;,");
  std::vector<std::string> names;
  Cells cells{row, first == npos ? ',' : row[first]};
  while (!cells.only_empty_cells_follow()) names.push_back(cells.next_value());
  return names;
}

}  // namespace roost::submit

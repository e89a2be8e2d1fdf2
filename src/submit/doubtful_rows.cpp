#include "submit/doubtful_rows.h"

#include <algorithm>
#include <string>
#include <vector>

#include "macro/table.h"
#include "text/strings.h"

namespace roost::submit {
namespace {

using Fields = std::vector<std::string>;

constexpr std::size_t most_examined = 100, longest_header = 4096;
constexpr std::string_view is_header = "this looks like a header, and it is queued as an item",
                           skip_top =
                               "delete the lines above the items, or skip N of them with `from [N:] FILE`",
                           skip_bottom = "delete it, or leave the last row out with `from [:-1] FILE`";

Fields fields_of(std::string_view row, const RowSplitter& splitter) {
  std::string joined;
  splitter.append_fields(joined, row);
  Fields fields;
  for (std::string_view rest = joined; !rest.empty(); rest.remove_prefix(fields.back().size() + 1))
    fields.emplace_back(rest.substr(0, rest.find('\0')));
  return fields;
}

/// As a spreadsheet saves a line of text: with an empty cell for each further column.
bool is_lone_cell(const Fields& fields) {
  return fields.size() > 1 && std::ranges::all_of(std::span{fields}.subspan(1), &std::string::empty);
}

bool is_a_word_above_numbers(std::span<const Fields> table, std::size_t column) {
  const auto is_number = [&](const Fields& fields) {
    return text::to_number<double>(fields[column]).has_value();
  };
  return !table.front()[column].empty() && !is_number(table.front()) &&
         std::ranges::all_of(table.subspan(1), is_number);
}

}  // namespace

std::optional<Doubt> doubt_of_cutting(std::string_view row, const RowSplitter& splitter) {
  if (row.starts_with("# "))
    return Doubt{row, "this line is an item: a list in a file of its own has no comments", "delete the line"};
  if (row.find("\u00a0") != std::string_view::npos && row.find_first_of(",;\t") == std::string_view::npos &&
      fields_of(row, splitter).back().empty())
    return Doubt{row, "a no-break space parts no fields, so this row has too few",
                 "type a plain space in its place"};
  if (splitter.is_ragged(row)) {
    return Doubt{row, "this row does not have one cell for each variable",
                 "name a variable for each column, and skip any title with `from [1:] FILE`"};
  }
  if (!splitter.is_ambiguous(row)) return std::nullopt;
  return Doubt{row, "a blank ends a field of this row, just as a comma does",
               "to part fields by commas alone, keep the rows in a file whose name ends in .csv"};
}

std::optional<Doubt> doubt_of_header(std::string_view row, std::span<const std::string_view> variables,
                                     bool is_skipped) {
  const std::vector<std::string> cells = header_cells(row.substr(0, longest_header));
  if (!std::ranges::is_permutation(cells, variables, macro::NameEqual{})) return std::nullopt;
  if (!std::ranges::equal(cells, variables, macro::NameEqual{})) {
    return Doubt{row, "the variables are in another order than this header, and only their order counts",
                 "reorder them, or write `queue from table FILE`"};
  }
  return is_skipped ? std::nullopt : std::optional{Doubt{row, is_header, "skip it with `from [1:] FILE`"}};
}

std::optional<Doubt> doubt_of_margins(const QueuedRows& queued) {
  const auto& [rows, variables, splitter, is_sheet] = queued;
  // A slice that skips a title may leave the header.
  std::vector<Fields> top;
  for (const std::string_view row : rows.first(std::min(rows.size(), most_examined))) {
    if (std::ranges::equal(top.emplace_back(fields_of(row, splitter)), variables, macro::NameEqual{}))
      return Doubt{row, is_header, skip_top};
  }
  if (!is_sheet || rows.size() < 3) return std::nullopt;

  // A header need not have the variables' names.
  for (std::size_t column = 0; column < variables.size(); ++column) {
    if (is_a_word_above_numbers(top, column)) return Doubt{rows.front(), is_header, skip_top};
  }

  // Lone cells among the items show that the other columns are optional.
  const auto first = std::ranges::find_if_not(top, is_lone_cell);
  const auto end = std::find_if(first, top.end(), is_lone_cell);
  if (end - first < 2 || top.end() - end > (top.size() == rows.size() ? 1 : 0)) return std::nullopt;
  if (first != top.begin())
    return Doubt{rows.front(), "this looks like a title, and it is queued as an item", skip_top};
  if (!is_lone_cell(fields_of(rows.back(), splitter))) return std::nullopt;
  return Doubt{rows.back(), "this looks like a note below the table, and it is queued as an item",
               skip_bottom};
}

bool is_label_of_total(std::string_view cell) {
  constexpr std::string_view labels[] = {"total", "total:", "totals", "grand total", "sum"};
  return std::ranges::count(labels, text::lower(cell)) > 0;
}

std::optional<Doubt> doubt_of_total(const QueuedRows& queued) {
  if (!queued.is_sheet || queued.rows.size() < 2 || queued.variables.size() < 2) return std::nullopt;
  const auto says_total = [&](std::string_view row) {
    return is_label_of_total(fields_of(row, queued.splitter).front());
  };
  // Where it labels another row too, the word is data.
  const auto above = queued.rows.first(std::min(queued.rows.size() - 1, most_examined));
  if (!says_total(queued.rows.back()) || std::ranges::any_of(above, says_total)) return std::nullopt;
  return Doubt{queued.rows.back(), "this looks like a row of totals, and it is queued as an item",
               skip_bottom};
}

}  // namespace roost::submit

#include "cli/items.h"

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <optional>

#include <fmt/core.h>

#include "cli/wording.h"
#include "macro/input.h"
#include "os/exists.h"
#include "submit/doubtful_rows.h"
#include "submit/item_table.h"
#include "submit/limits.h"
#include "text/strings.h"

namespace roost::cli {
namespace {

void check_room(const Items& items, std::uint64_t more) {
  if (items.size() + more <= submit::max_jobs) return;
  throw std::runtime_error{
      fmt::format("there are more items than the limit of {} jobs in a set", submit::max_jobs)};
}

/// Removes the prefix if it is there.
bool take(std::string_view& text, std::string_view prefix) {
  if (!text.starts_with(prefix)) return false;
  text.remove_prefix(prefix.size());
  return true;
}

struct Bound {
  std::int64_t value = 0;
  /// If it was written with leading zeros, which the items then keep.
  std::size_t width = 0;
};

std::optional<Bound> take_bound(std::string_view& text) {
  constexpr std::size_t longest = 18;  // So that the difference of two fits.
  const std::size_t sign = text.starts_with('-') ? 1 : 0;
  const std::string_view written = text.substr(0, text.find_first_not_of("0123456789", sign));
  const auto value = text::to_number<std::int64_t>(written);
  if (!value || written.size() > longest) return std::nullopt;
  text.remove_prefix(written.size());
  return Bound{*value, written.size() > sign + 1 && written[sign] == '0' ? written.size() : 0};
}

/// The cell's text, if the line is one quoted cell of a CSV file.
std::optional<std::string> unquote(std::string_view line) {
  if (line.size() < 2 || !line.starts_with('"') || !line.ends_with('"')) return std::nullopt;
  const std::string_view inside = line.substr(1, line.size() - 2);
  if (text::replace_all(inside, "\"\"", "").find('"') != std::string::npos) return std::nullopt;
  return text::replace_all(inside, "\"\"", "\"");
}

std::vector<std::string_view> lines_with_items(std::string_view list) {
  std::vector<std::string_view> lines;
  while (!list.empty() && lines.size() <= submit::max_jobs) {
    const std::size_t end = std::min(list.find('\n'), list.size() - 1);
    const std::string_view line = text::trim(list.substr(0, end + 1));
    list.remove_prefix(end + 1);
    // A spreadsheet saves an empty row as its separators, or as a pair of quotes.
    const bool is_empty = line.find_first_not_of(",;\t \"") == std::string_view::npos;
    const bool is_remark = line == "#" || line.starts_with("# ") || line.starts_with("```");
    const bool is_excels_hint = lines.empty() && (line == "sep=," || line == "sep=;");
    if (!is_empty && !is_remark && !is_excels_hint) lines.push_back(line);
  }
  return lines;
}

/// Whether the first item lacks what all of the next ones have, as a heading does.
bool stands_out(std::span<const std::string> items, bool (*has_trait)(const std::string&)) {
  constexpr std::size_t fewest_examined = 3, most_examined = 100;
  return items.size() >= fewest_examined && !has_trait(items.front()) &&
         std::ranges::all_of(items.first(std::min(items.size(), most_examined)).subspan(1), has_trait);
}

bool is_number(const std::string& item) { return text::to_number<double>(item).has_value(); }
bool has_columns(const std::string& row) { return row.find_first_of(",;\t") != std::string::npos; }

bool is_total(std::string_view row) {
  const std::vector<std::string_view> cells = text::split(row, ",;\t\":");
  return !cells.empty() && submit::is_label_of_total(cells.front());
}

/// Rows that may have been meant for people. They stay items, since that is only a guess.
void warn_of_odd_rows(std::span<const std::string> rows, std::string_view name) {
  const bool is_sheet = submit::names_a_sheet(name);
  const auto warn = [&](std::string_view row, std::string_view kind) {
    note(fmt::format("warning: {} in {} looks like a {}, and is queued as an item", quote(row), quote(name),
                     kind));
  };
  if (is_sheet && std::ranges::any_of(rows, has_columns)) {
    note(fmt::format(
        "warning: each whole line of {} is an item, beginning with {}; a submit file can split columns",
        quote(name), quote(rows.front())));
  } else if (stands_out(rows, os::exists) || (is_sheet && stands_out(rows, is_number))) {
    warn(rows.front(), "heading");
  }
  if (is_sheet && rows.size() > 1 && is_total(rows.back())) warn(rows.back(), "total");
}

void add_file(Items& items, std::string_view path) {
  const macro::SourcePtr list =
      path == "-" ? macro::load_standard_input() : macro::load_file(std::string{path});
  const std::size_t before = items.size();
  add_lines(items, list->text());
  if (items.size() == before) throw std::runtime_error{fmt::format("{} lists no items", quote(list->name()))};
  warn_of_odd_rows(std::span{items}.subspan(before), list->name());
}

}  // namespace

void add_range(Items& items, std::string_view range) {
  std::string_view rest = range;
  const auto first = take_bound(rest);
  const auto last = take(rest, "..") || take(rest, "-") ? take_bound(rest) : std::nullopt;
  const auto step = take(rest, "..") || take(rest, ":") ? take_bound(rest) : Bound{1};
  if (!first || !last || !step || step->value == 0 || !rest.empty()) {
    throw bad_value("range", range, "whole numbers as FIRST..LAST or FIRST..LAST..STEP, such as 1..100");
  }

  const std::int64_t stride = std::abs(step->value) * (last->value < first->value ? -1 : 1);
  const std::int64_t count = (last->value - first->value) / stride + 1;
  const std::size_t width = std::max(first->width, last->width);
  check_room(items, static_cast<std::uint64_t>(count));
  for (std::int64_t i = 0; i < count; ++i)
    items.push_back(fmt::format("{:0{}}", first->value + i * stride, width));
}

void add_lines(Items& items, std::string_view list) {
  std::vector<std::string_view> lines = lines_with_items(list);
  check_room(items, lines.size());
  // Every line ends in a separator where a spreadsheet has saved an empty column.
  const auto ends_in_separator = [](std::string_view line) {
    return line.ends_with(',') || line.ends_with(';');
  };
  while (!lines.empty() && std::ranges::all_of(lines, ends_in_separator)) {
    for (std::string_view& line : lines) line.remove_suffix(1);
  }
  for (const std::string_view line : lines) items.push_back(unquote(line).value_or(std::string{line}));
}

Items read_items(const Arguments& arguments) {
  Items items;
  for (const auto& [flag, value] : arguments.uses()) {
    if (flag == "each") items.emplace_back(value);
    if (flag == "range") add_range(items, value);
    if (flag == "from") add_file(items, value);
  }
  return items;
}

}  // namespace roost::cli

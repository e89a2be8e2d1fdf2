#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

// How the lines of a `queue ... from` list are cut into fields. HTCondor cuts at blanks and commas, and gives
// the rest of the line to the last variable. A list that a spreadsheet saved is cut at its cells instead.
namespace roost::submit {

class RowSplitter {
 public:
  /// Works out from the rows how they are laid out. `is_sheet` says that they are known to be CSV or the
  /// like.
  RowSplitter(std::span<const std::string_view> rows, std::size_t columns, bool is_sheet);

  /// Appends exactly one field for each column, each followed by a zero byte.
  void append_fields(std::string& fields, std::string_view row) const;

  /// Whether a sheet's row has a quoted cell that goes on to the next line.
  bool is_cut_short(std::string_view row) const;
  /// Whether a sheet's row has more or fewer cells than there are variables, as a title has.
  bool is_ragged(std::string_view row) const;
  /// Whether the row is cut at a blank although its commas alone would give each variable a field.
  bool is_ambiguous(std::string_view row) const;

 private:
  std::size_t columns_;
  bool is_sheet_;
  std::optional<char> separator_;
};

/// Whether the file's name ends in .csv or .tsv.
bool names_a_sheet(std::string_view path);

/// Whether a line holds no item. An empty row of a sheet is all separators.
bool is_empty_row(std::string_view line);

/// The cells of a sheet's first row.
std::vector<std::string> header_cells(std::string_view row);

}  // namespace roost::submit

#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

namespace roost::condor {

/// Writes to standard output. On a terminal, control characters other than tabs and newlines become escapes.
void print_text(std::string_view text);

/// 0 unless standard output is a terminal.
std::size_t terminal_width();

struct Column {
  std::string heading;  ///< Always set to the left; leading blanks move it.
  std::size_t width = 0;
  bool to_the_right = false;
  bool fits = false;  ///< Widens for its cells.
  bool truncates = false;
  bool has_prefix = true;
  bool has_suffix = true;
};

struct TableStyle {
  std::string row_prefix;
  std::string row_suffix = "\n";
  std::string cell_prefix;        ///< Not before the first cell.
  std::string cell_suffix = " ";  ///< Not after the last.
  bool has_header = true;
  bool spaces_header = false;  ///< An empty line follows the header, and there is none without rows.
  std::size_t line_limit = 0;  ///< 0 is none.
};

/// Prints rows as they come. Only the first ones are held back, to size the columns by.
class Table {
 public:
  using Row = std::vector<std::string>;

  Table(std::vector<Column> columns, TableStyle style);

  void add(Row row);
  void finish();

 private:
  void release_held_rows();
  void print(const Row& row, bool is_header) const;

  std::vector<Column> columns_;
  TableStyle style_;
  std::vector<Row> held_;
  bool is_streaming_ = false;
};

}  // namespace roost::condor

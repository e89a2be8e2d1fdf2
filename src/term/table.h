#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "term/output.h"

namespace roost::term {

enum class Align { left, right };

/// When a column is shown.
enum class Need {
  always,
  /// Unless all of its cells are empty, or rows would wrap even without the next kind.
  if_used,
  /// Unless it would crowd out the last column on a terminal. Those further right go first.
  if_room,
};

struct Column {
  std::string_view heading;
  Align align = Align::left;
  Need need = Need::always;
};

/// The text may be anyone's: the table makes it printable.
struct Cell {
  std::string text;
  Style style = Style::plain;
};

/// Aligned columns. On a terminal the last one is cut to fit; elsewhere nothing is lost. Rows are written a
/// batch at a time, so a table of any length takes little memory, and a column may widen between batches.
class Table {
 public:
  /// If no column has a heading, there is no line of headings. A table without rows prints nothing.
  /// Under a heading, an empty cell shows as "-".
  Table(Output& output, std::vector<Column> columns);

  /// A remark goes under its row on a terminal. Elsewhere it ends the row's line, so that a row is a line.
  void add(std::vector<Cell> cells, Cell remark = {});

  /// Writes the rows that are left.
  void finish();

 private:
  struct Row {
    std::vector<Cell> cells;
    Cell remark;
  };

  void keep(Row row);
  void write_batch(bool is_last);
  void choose_columns(bool has_all_rows);
  void make_room(Need need, std::size_t for_last);
  void write(const Row& row);
  std::string fit(std::string_view text, std::size_t indent) const;

  Output& output_;
  std::vector<Column> columns_;
  std::vector<std::size_t> widths_;
  /// The indices of the columns that are shown. Empty until the first batch is written.
  std::vector<std::size_t> shown_;
  std::vector<Row> rows_;
};

}  // namespace roost::term

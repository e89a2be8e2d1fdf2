#pragma once

#include <unistd.h>

#include <cstddef>
#include <cstdint>
#include <string_view>
#include <vector>

#include "classad/ad.h"
#include "cli/arguments.h"
#include "cli/json.h"
#include "protocol/job.pb.h"
#include "term/table.h"

namespace roost::cli {

inline constexpr Flag limit_flag{"limit", "N", "At most N rows", 'n', "last head max"};
inline constexpr Flag all_rows_flag{"all", "", "Every row; otherwise a terminal gets the first 30", 'a'};

/// The rows that a command reports, as a table or as JSON, and within --limit.
class Listing {
 public:
  Listing(const Arguments& arguments, std::vector<term::Column> columns);

  bool is_json() const { return is_json_; }
  const term::Display& display() const { return out_.display(); }

  /// Counts a row that is about to be added. Returns false if there is no room for it.
  bool admit();
  void add(const Json& row) { list_.add(row); }
  void add(std::vector<term::Cell> cells, term::Cell remark = {}) {
    table_.add(std::move(cells), std::move(remark));
  }

  /// `if_empty` and `footer` are for terminals alone, so that elsewhere each line but the first is a row.
  void finish(std::string_view if_empty, std::string_view footer = {});

 private:
  term::Output out_{STDOUT_FILENO};
  term::Table table_;
  JsonList list_{out_};
  bool is_json_;
  std::uint64_t limit_;
  std::uint64_t rows_ = 0;
};

/// Empty for 0, so that the numbers that matter stand out.
term::Cell count_cell(std::uint64_t count, term::Style style = term::Style::plain);
/// Cut if it is very long, since a column is as wide as its widest cell, whoever's that is.
term::Cell name_cell(std::string_view name);
/// It says if the job is interactive.
term::Cell command_cell(std::string command, const protocol::SetInfo& set);
/// A share of a card by memory is given as its size.
term::Cell request_cell(const classad::Ad& job, const std::string& resource);

}  // namespace roost::cli

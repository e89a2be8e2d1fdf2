#pragma once

#include <optional>
#include <span>
#include <string_view>

#include "submit/item_table.h"

// Rows of a `queue ... from` list that its author most likely meant otherwise, or not as items at all.
namespace roost::submit {

struct Doubt {
  std::string_view row, message, fix;
};

std::optional<Doubt> doubt_of_cutting(std::string_view row, const RowSplitter& splitter);

/// For a file's first row, whether or not a slice skips it.
std::optional<Doubt> doubt_of_header(std::string_view row, std::span<const std::string_view> variables,
                                     bool is_skipped);

/// The rows of a file that become jobs. There is at least one.
struct QueuedRows {
  std::span<const std::string_view> rows, variables;
  const RowSplitter& splitter;
  bool is_sheet;
};

/// A header or a title above the items, or a note below them.
std::optional<Doubt> doubt_of_margins(const QueuedRows& queued);
bool is_label_of_total(std::string_view cell);
std::optional<Doubt> doubt_of_total(const QueuedRows& queued);

}  // namespace roost::submit

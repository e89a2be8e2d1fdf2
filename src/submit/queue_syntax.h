#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

// queue [count] [variables] [in | from | matching] [slice] [items]
namespace roost::submit {

/// As in Python, with a step of 1 or more.
struct Slice {
  std::optional<std::int64_t> start, stop;
  std::int64_t step = 1;

  struct Range {
    std::size_t first, end;
  };
  Range within(std::size_t size) const;
};

/// The parts of a queue statement, as views into its expanded text.
struct QueueParts {
  enum class Form { count, in, from, matching };
  enum class Matches { any, files, folders };

  /// Empty means 1.
  std::string_view count;
  std::vector<std::string_view> variables;
  Form form = Form::count;
  Matches matches = Matches::any;
  /// `from table`
  bool is_table = false;
  Slice slice;
  /// The items, the `(` that they follow, or where they come from.
  std::string_view items;
};

struct QueueError : std::runtime_error {
  QueueError(std::string_view where, const std::string& message, std::string likely_fix = {})
      : std::runtime_error{message}, part{where}, fix{std::move(likely_fix)} {}

  /// A view into the statement's text.
  std::string_view part;
  std::string fix;
};

/// `text` is what follows the word `queue`. Throws QueueError.
QueueParts parse_queue(std::string_view text);

/// Throws QueueError unless it is an expression for a number of 0 or more.
std::uint64_t evaluate_count(std::string_view count);

}  // namespace roost::submit

#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "client/periods.h"
#include "client/pool.h"
#include "protocol/usage.pb.h"

// Who has used how much, and when.
namespace roost::client {

struct UsageQuery {
  /// Without it, all the time is one period.
  std::optional<Every> by;
  /// They are moved outwards to quarters of an hour. By default it ends now, and goes back 24 hours, 30 days,
  /// 12 weeks, 12 months or 10 years, as suits `by`.
  std::optional<Time> since, until;
  /// None is everyone.
  std::vector<std::string> users;
};

struct Usage {
  struct Row {
    /// An index into `periods`.
    std::size_t period = 0;
    std::string user;
    protocol::Sums sums;
  };
  /// All of them, in order, also those in which nothing ran. There is at least one.
  std::vector<Period> periods;
  /// By period, then user. A user has none for a period in which nothing of theirs ran.
  std::vector<Row> rows;
};

/// Its cost does not depend on the number of jobs. Throws std::invalid_argument, with a message for the user,
/// if `since` is not before `until` or there would be too many periods.
Usage usage_of(Pool& pool, const UsageQuery& query, Time now);

/// A number that JSON and CSV give for each row, such as "core_hours".
struct Figure {
  std::string_view name;
  double value = 0;
  /// It is a whole number.
  bool is_count = false;
};

/// Always the same ones, in the same order. Each is rounded to 9 digits, however small it is.
std::vector<Figure> figures_of(const protocol::Sums& sums);

}  // namespace roost::client

#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "model/ids.h"
#include "protocol/client.pb.h"

namespace roost::posix {

struct TaskRange {
  std::uint32_t first = 0, last = 0, step = 1;

  std::uint32_t size() const { return (last - first) / step + 1; }
  bool operator==(const TaskRange&) const = default;
};

/// The numbers of an array's tasks, in rising order. The Nth of them is job N of its set.
class Tasks {
 public:
  /// Ranges may come in any order, and overlap. Throws if they make more jobs than one submit may.
  explicit Tasks(std::vector<TaskRange> ranges);

  /// Reads "7", "1-9:2" or "0-9,12". Nothing if it is none of those.
  static std::optional<Tasks> parse(std::string_view text);
  /// What parse() reads. A step of 1 is left out.
  std::string text() const;

  /// Each ends on a task.
  std::span<const TaskRange> ranges() const { return ranges_; }
  std::uint32_t size() const { return ends_.back(); }
  std::uint32_t task_of(std::uint32_t proc) const;
  std::optional<std::uint32_t> proc_of(std::uint32_t task) const;

  /// The jobs of `set` that are among the `wanted` tasks. Beware that the daemon takes none for every job.
  protocol::Selection select(SetId set, const Tasks& wanted) const;

 private:
  std::vector<TaskRange> ranges_;
  /// For each range: the tasks in it and before it.
  std::vector<std::uint32_t> ends_;
};

}  // namespace roost::posix

#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <vector>

#include "dag/graph.h"
#include "model/ids.h"
#include "protocol/job.pb.h"

namespace roost::dagman {

/// DAGMan's values of $RETURN for jobs that have no exit code. A signal is its number with a minus.
inline constexpr int not_submitted = -1001, removed_from_queue = -1002, skipped_for_pre = -1004;

/// Of a job that has finished.
int result_of(const protocol::JobRecord& record);

/// The jobs that a DAG has in the queue. News may come twice, or be older than a listing: a job that has
/// finished stays so, and the others end up right.
class Census {
 public:
  /// One node's.
  struct Jobs {
    dag::NodeIndex node = 0;
    /// Absent for those that an earlier driver submitted, until there is news of them.
    std::vector<std::optional<std::uint8_t>> phases;
    std::uint32_t unfinished = 0, held = 0, removed = 0;
    /// The result of the first that failed.
    std::optional<int> failure;
    std::map<int, std::uint32_t> exit_codes;
  };
  struct Totals {
    /// Those that are held count as idle too.
    std::int64_t idle = 0, held = 0, running = 0, submitted = 0, completed = 0;
  };
  /// Consecutive jobs that have left one phase for the same other.
  struct Move {
    std::uint32_t first = 0, count = 0;
    std::optional<protocol::Phase> from;
  };

  void add(SetId set, dag::NodeIndex node, std::uint32_t count, bool is_new);
  /// Returns what is news of it. The set must be one of sets().
  std::vector<Move> take(const protocol::Stretch& news);
  Jobs extract(SetId set) { return std::move(sets_.extract(set).mapped()); }

  const std::map<SetId, Jobs>& sets() const { return sets_; }
  const Totals& totals() const { return totals_; }

 private:
  void count(Jobs& jobs, std::optional<protocol::Phase> phase, int change);

  std::map<SetId, Jobs> sets_;
  Totals totals_;
};

}  // namespace roost::dagman

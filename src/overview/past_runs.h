#pragma once

#include <cstdint>
#include <vector>

#include "overview/rows.h"
#include "overview/viewer.h"

namespace roost::overview {

/// What has been read of the history for the timeline. Each row is read once, at a rate that the daemon does
/// not feel, and short runs are joined so that a million take little room.
class PastRuns {
 public:
  explicit PastRuns(client::Pool& pool) : pool_{pool} {}

  /// Reads what is new, and some more of what is older.
  void read(const Scene& scene, Time back_to);
  std::size_t size() const { return spans_.size(); }

  /// With the scene's live runs.
  Timeline timeline(const Scene& scene, const TimelineQuery& query) const;

 private:
  /// Rows that have yet to be read.
  struct Gap {
    std::uint64_t after = 0, before = 0;
    /// No job in it finished later.
    Time until;
  };

  protocol::RunPage list(std::uint64_t after, std::uint64_t before);
  /// When the job in the newest row that has been read finished, as the history has it now.
  std::int64_t landmark();
  /// Returns how many rows it had. What is left of the gap goes on top of the others.
  std::uint32_t read_page(const Scene& scene, const Gap& gap);
  void stay_small();

  client::Pool& pool_;
  std::uint64_t newest_row_ = 0;
  /// A retry or a restore can give that row's number to another job, and then all is read anew.
  std::int64_t landmark_ = 0;
  /// The newest is last.
  std::vector<Gap> gaps_;
  std::vector<Span> spans_;
  /// Some spans that ended before this have been dropped.
  std::optional<Time> horizon_;

  double rows_allowed_ = 0;
  Clock::time_point read_at_;
};

}  // namespace roost::overview

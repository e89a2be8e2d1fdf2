#pragma once

#include <cstdint>
#include <utility>
#include <vector>

#include "model/ids.h"
#include "protocol/client.pb.h"

namespace roost::protocol {

/// The jobs of a set from `first` up to, but not including, `end`.
struct Range {
  SetId set = 0;
  std::uint32_t first = 0, end = 0;
  auto operator<=>(const Range&) const = default;
};

inline std::uint32_t end_of(const Stretch& jobs) { return jobs.first() + jobs.count(); }
inline JobId first_job(const Stretch& jobs) { return {jobs.set(), jobs.first()}; }
inline Range range_of(const Stretch& jobs) { return {jobs.set(), jobs.first(), end_of(jobs)}; }
Range range_of(const JobRange& range);

/// Those of the stretch's jobs that lie in the range, which must overlap it.
Stretch clip(const Stretch& jobs, const Range& range);

/// A selection, sorted and with no job in it twice.
class RangeSet {
 public:
  explicit RangeSet(const Selection& selection);

  bool is_everything() const { return ranges_.empty(); }
  const std::vector<Range>& ranges() const { return ranges_; }

  /// The lowest and the highest set that it may hold.
  std::pair<SetId, SetId> bounds() const;

  /// The parts of the range that are selected, in order.
  std::vector<Range> overlap(const Range& range) const;

 private:
  std::vector<Range> ranges_;
};

}  // namespace roost::protocol

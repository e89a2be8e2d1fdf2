#include "protocol/ranges.h"

#include <algorithm>
#include <limits>

namespace roost::protocol {
namespace {

constexpr std::uint32_t highest = std::numeric_limits<std::uint32_t>::max();

}  // namespace

Range range_of(const JobRange& range) {
  const bool is_open = range.count() == 0 || range.count() > highest - range.first();
  return {range.set(), range.first(), is_open ? highest : range.first() + range.count()};
}

Stretch clip(const Stretch& jobs, const Range& range) {
  Stretch part = jobs;
  part.set_first(std::max(jobs.first(), range.first));
  part.set_count(std::min(end_of(jobs), range.end) - part.first());
  return part;
}

RangeSet::RangeSet(const Selection& selection) {
  std::vector<Range> sorted;
  for (const JobRange& range : selection.ranges()) sorted.push_back(range_of(range));
  std::ranges::sort(sorted);
  for (const Range& range : sorted) {
    if (!ranges_.empty() && ranges_.back().set == range.set && ranges_.back().end >= range.first) {
      ranges_.back().end = std::max(ranges_.back().end, range.end);
    } else {
      ranges_.push_back(range);
    }
  }
}

std::pair<SetId, SetId> RangeSet::bounds() const {
  if (is_everything()) return {0, highest};
  return {ranges_.front().set, ranges_.back().set};
}

std::vector<Range> RangeSet::overlap(const Range& range) const {
  if (is_everything()) return {range};
  const auto lies_before = [&](const Range& own) {
    return JobId{own.set, own.end} <= JobId{range.set, range.first};
  };
  std::vector<Range> parts;
  for (auto own = std::ranges::partition_point(ranges_, lies_before);
       own != ranges_.end() && own->set == range.set && own->first < range.end; ++own) {
    parts.push_back({range.set, std::max(own->first, range.first), std::min(own->end, range.end)});
  }
  return parts;
}

}  // namespace roost::protocol

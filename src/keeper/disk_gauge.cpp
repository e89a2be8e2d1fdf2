#include "keeper/disk_gauge.h"

#include <algorithm>

#include <fmt/core.h>

#include "os/tree.h"
#include "text/strings.h"

namespace roost::keeper {

std::optional<std::int64_t> DiskGauge::read(const std::string& folder, const std::optional<Owner>& owner,
                                            std::int64_t limit_kib) {
  constexpr int rest_per_walk = 50;
  constexpr Clock::duration shortest_rest = std::chrono::seconds{2}, longest_rest = std::chrono::minutes{5};
  constexpr Clock::duration longest_rest_with_room = std::chrono::seconds{20};

  if (!walk_.pipe) {
    if (Clock::now() < next_walk_) return std::nullopt;
    output_.clear();
    walk_ = start_task(owner, [&] {
      const Clock::time_point began = Clock::now();
      const std::uint64_t kib = os::measure_tree(folder) / 1024;
      return fmt::format("{} {}", kib, (Clock::now() - began).count());
    });
  }
  while (walk_.read_some(output_)) continue;
  if (walk_.pipe) return std::nullopt;

  const std::vector<std::string_view> words = text::split(output_);
  const Clock::duration took{words.size() == 2 ? text::to_number<Clock::rep>(words[1]).value_or(0) : 0};
  const auto kib = words.empty() ? std::nullopt : text::to_number<std::int64_t>(words[0]);
  Clock::duration rest =
      std::max(std::min(took, longest_rest / rest_per_walk) * rest_per_walk, shortest_rest);
  // Even an empty folder costs a fork, so a job that has long kept well within its limit is asked less often.
  if (kib.value_or(limit_kib) < limit_kib / 2)
    rest = std::max(rest, std::min((Clock::now() - started_) / 8, longest_rest_with_room));
  next_walk_ = Clock::now() + rest;
  return kib;
}

}  // namespace roost::keeper

#pragma once

#include <cstdint>
#include <string>

namespace roost::controller {

/// What one user has in the queue, or would add to it.
struct Load {
  std::uint64_t jobs = 0, sets = 0;
  /// Of submissions, edits and reasons.
  std::uint64_t bytes = 0;
};

/// What holds for each user besides the setting MAX_JOBS_PER_OWNER.
struct Bounds {
  std::uint64_t sets = 200'000;
  std::uint64_t bytes = std::uint64_t{2} << 30;
  /// Of unlike jobs in the scheduler's line. More are accepted, and join it as it gets shorter.
  std::size_t groups = 50'000;
  /// In one pass of the scheduler, as classad/effort.h counts.
  std::uint64_t steps_per_pass = 500'000;
};

/// Throws Refusal if more is added of something that would then be past its limit. 0 jobs is no limit.
void require_room(const std::string& owner, const Load& present, const Load& added, std::uint64_t most_jobs,
                  const Bounds& bounds);

}  // namespace roost::controller

#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "protocol/job.pb.h"
#include "scheduler/needs.h"

namespace roost::scheduler {

/// A run has shown something of its program by this time, even if it goes on for days.
inline constexpr Duration telling_time = std::chrono::seconds{30};

/// What a run has used so far. It has no program or set yet.
protocol::Profile measure(const launch::RunState& state, std::int64_t booked_cpus, Time now);

/// Nothing for a program that only waits.
std::optional<Character> character_of(const protocol::Profile& profile);
/// Whether they differ too little to place jobs again.
bool are_alike(const std::optional<Character>& a, const std::optional<Character>& b);

/// What one user's latest sets have used, by program.
class Profiles {
 public:
  /// Returns whether that could change what `inform` does.
  bool add(const protocol::Profile& measured);
  /// Fills in what the job leaves to us: its memory if that is `auto`, and its character if it states none.
  /// Returns whether that changed anything.
  bool inform(Needs& needs, const Site& site, Time now) const;

  std::span<const protocol::Profile> all() const { return profiles_; }

 private:
  std::vector<protocol::Profile> profiles_;
};

/// The most memory that the job, or each rank of a gang, could ever be given.
std::int64_t most_memory_for(const Needs& needs, const Site& site, Time now);

/// Sets the request, and all that follows from it.
void request_memory(Needs& needs, std::int64_t mib, const Site& site);

}  // namespace roost::scheduler

#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "classad/ad.h"
#include "protocol/job.pb.h"

namespace roost::ads {

/// The slots that a job needs all at once. Its requests are for each of them.
struct Gang {
  std::uint32_t size = 1;
  /// As for `roost run --nodes`: each slot is on another node, and only the first runs the program.
  bool is_spread = false;
  auto operator<=>(const Gang&) const = default;
};

inline constexpr std::uint32_t largest_gang = 4096;
inline constexpr const char* gang_size = "MinHosts";
inline constexpr const char* gang_is_spread = "OnDistinctNodes";

Gang gang_of(const classad::Ad& job);

// The rest are about a job's latest run, of which it must have had one. A lone job has one rank.

inline int ranks_of(const protocol::JobRecord& record) { return 1 + record.mates_size(); }
inline const protocol::Run& run_of(const protocol::JobRecord& record, int rank) {
  return rank == 0 ? record.run() : record.mates(rank - 1);
}
inline protocol::Run& run_of(protocol::JobRecord& record, int rank) {
  return rank == 0 ? *record.mutable_run() : *record.mutable_mates(rank - 1);
}

/// Each once, in the order of the ranks.
std::vector<std::string> nodes_of(const protocol::JobRecord& record);
std::int64_t booked_by_all(const protocol::JobRecord& record, std::string_view resource);

/// Times and bytes add up. Peaks are the largest of any rank, since requests are for each.
launch::Usage usage_of(const protocol::JobRecord& record);
void add_usage(launch::Usage& total, const launch::Usage& usage);

}  // namespace roost::ads

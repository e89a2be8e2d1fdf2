#pragma once

#include <compare>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace roost {

/// A set is the jobs of one submission: HTCondor's cluster. Sets count from 1.
using SetId = std::uint32_t;

struct JobId {
  SetId set = 0;
  std::uint32_t proc = 0;
  auto operator<=>(const JobId&) const = default;
};

/// One attempt at a job; a retry gets a new one.
enum class RunId : std::uint64_t {};

/// "12.3"
std::string to_string(JobId id);

/// What people type to name jobs: "12" is a whole set, "12.3" one job of it.
struct JobPattern {
  SetId set = 0;
  std::optional<std::uint32_t> proc;
};
std::optional<JobPattern> parse_job_pattern(std::string_view text);

}  // namespace roost

#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "classad/ad.h"
#include "protocol/ranges.h"

// The jobs that a job waits for. Each of the attributes is a list such as "12, 13.4, 14.0-9".
namespace roost::ads {

inline constexpr std::string_view after_success = "RoostAfter", after_any_end = "RoostAfterAny",
                                  after_start = "RoostAfterStart", after_failure = "RoostAfterFailure";

/// What must have become of all of the jobs. To be cancelled is a failure.
enum class Awaits { success, any_end, start, failure };

std::string_view attribute_for(Awaits awaits);
/// Those of all four.
std::vector<std::string> prerequisite_attributes();
bool is_prerequisite_attribute(std::string_view name);

struct Prerequisite {
  /// As it was written.
  std::string text;
  /// Absent if the text names no jobs.
  std::optional<protocol::Range> jobs;
  Awaits awaits = Awaits::any_end;
};

std::vector<Prerequisite> prerequisites_of(const classad::Ad& job);

class JobAds;

/// For an array whose jobs each wait for a counterpart, as with `strcat("7.", ProcId)`, this spares the
/// making of an ad for each. `job` is the ad of `proc`. Offers the prerequisites of up to `most` jobs that
/// follow it, until `takes` says no, and returns how many it took. It offers none if they depend on more than
/// ProcId.
std::uint32_t take_followers(const JobAds& ads, const classad::Ad& job, std::uint32_t proc,
                             std::uint32_t most,
                             const std::function<bool(const std::vector<Prerequisite>&)>& takes);

}  // namespace roost::ads

#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "classad/ad.h"
#include "protocol/ranges.h"

// The jobs that a job waits for. Each of the two attributes is a list such as "12, 13.4, 14.0-9".
namespace roost::ads {

inline constexpr std::string_view after_success = "RoostAfter", after_any_end = "RoostAfterAny";

struct Prerequisite {
  /// As it was written.
  std::string text;
  /// Absent if the text names no jobs.
  std::optional<protocol::Range> jobs;
  bool must_succeed = false;
};

std::vector<Prerequisite> prerequisites_of(const classad::Ad& job);

}  // namespace roost::ads

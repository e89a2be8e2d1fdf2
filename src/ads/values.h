#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "classad/ad.h"

// Attributes of an ad by themselves: with no other ad to refer to, and no clock.
namespace roost::ads {

/// Empty unless it evaluates to a string.
std::string string_of(const classad::Ad& ad, std::string_view attribute);
std::optional<std::int64_t> integer_of(const classad::Ad& ad, std::string_view attribute);

/// A job's file, which is named relative to its initial folder, as a full path. Empty if it has none.
std::string path_of(const classad::Ad& job, std::string_view attribute);

}  // namespace roost::ads

#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "classad/evaluate.h"

// The cells of HTCondor's tables that are more than one value, printed plainly.
namespace roost::condor {

/// "  1+02:03:04"
std::string duration_cell(std::int64_t seconds);
/// "12/25 10:29", in local time.
std::string date_cell(std::int64_t seconds);

/// "12/25/26 10:29:22", for a listing's title.
std::string title_time(std::int64_t seconds);

/// Makes a cell from its column's value and the rest of the ad. Nothing if there is nothing to show.
using Renderer = std::optional<std::string> (*)(const classad::Value& value, const classad::Context& context);

/// By the name that PRINTAS takes. Throws UsageError if there is none.
Renderer find_renderer(std::string_view name);

}  // namespace roost::condor

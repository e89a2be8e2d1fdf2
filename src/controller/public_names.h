#pragma once

#include <cstdint>
#include <set>
#include <string>
#include <string_view>

#include "model/ids.h"
#include "protocol/submission.pb.h"
#include "text/strings.h"

namespace roost::controller {

/// What the attributes of a set's jobs are made of, apart from their environments.
struct PublicNames {
  /// With the columns of items.
  std::set<std::string, text::LessIgnoringCase> macros;
  /// Those that $ENV reads.
  std::set<std::string> variables;
};

/// Names that are computed, as in `$(mem_$(size))`, are found by trying job after job for this many steps.
/// One that only later jobs compute is missed, and so hidden.
inline constexpr std::uint64_t steps_for_computed_names = 1'000'000;

PublicNames public_names(const protocol::Submission& submission, SetId set);

/// Whether the command or attribute sets a job's environment.
bool is_environment(std::string_view name);

}  // namespace roost::controller

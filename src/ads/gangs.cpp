#include "ads/gangs.h"

#include <algorithm>

#include "ads/values.h"

namespace roost::ads {

Gang gang_of(const classad::Ad& job) {
  constexpr int parallel_universe = 11;
  if (integer_of(job, "JobUniverse") != parallel_universe) return {};
  const auto size = std::clamp<std::int64_t>(integer_of(job, gang_size).value_or(1), 1, largest_gang);
  return {static_cast<std::uint32_t>(size), integer_of(job, gang_is_spread).value_or(0) != 0};
}

}  // namespace roost::ads

#pragma once

namespace roost {

/// The PATH of a job that is given none.
inline constexpr const char* default_search_path = "/usr/local/bin:/usr/bin:/bin";

}  // namespace roost

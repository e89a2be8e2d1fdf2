#pragma once

#include <map>
#include <string>
#include <string_view>

#include "classad/ad.h"

namespace roost::ads {

using Variables = std::map<std::string, std::string, std::less<>>;

/// From NAME=VALUE pairs. Of two with one name, the later counts.
template <typename Entries>
Variables read_entries(const Entries& entries) {
  Variables variables;
  for (const std::string_view entry : entries) {
    const std::size_t equals = entry.find('=');
    if (equals == 0 || equals == std::string_view::npos) continue;
    variables.insert_or_assign(std::string{entry.substr(0, equals)}, entry.substr(equals + 1));
  }
  return variables;
}

/// Those that the job's attributes give it, and not those that it inherits.
Variables own_variables(const classad::Ad& job);

}  // namespace roost::ads

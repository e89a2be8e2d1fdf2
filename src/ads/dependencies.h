#pragma once

#include <string>
#include <vector>

#include "classad/ad.h"

namespace roost::ads {

struct Dependencies {
  /// The attributes asked about, then all that they lead to, whether or not the ad has them.
  std::vector<std::string> attributes;
  bool reads_clock = false;
  /// Whether something names TARGET.
  bool reads_target = false;
  /// Something such as eval() may read attributes that are not listed.
  bool is_open_ended = false;
};

/// What the values of these attributes of the ad depend on, within the ad.
Dependencies dependencies(const classad::Ad& ad, std::vector<std::string> attributes);

}  // namespace roost::ads

#pragma once

#include <string_view>
#include <vector>

#include "classad/ad.h"

namespace roost::classad {

/// Reads `[...] [...]` or `{[...], [...]}`. Throws SyntaxError.
std::vector<Ad> parse_bracketed_ads(std::string_view text);

}  // namespace roost::classad

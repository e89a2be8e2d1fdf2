#include "model/version.h"

namespace roost {

std::string_view version() { return ROOST_VERSION; }

}  // namespace roost

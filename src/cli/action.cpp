#include "cli/action.h"

#include <algorithm>

#include <fmt/core.h>

#include "text/strings.h"

namespace roost::cli {

void Action::refuse_other_flags(const Arguments& arguments, std::string_view command) const {
  for (const Arguments::Use& use : arguments.uses()) {
    if (std::ranges::count(text::split(flags), use.flag) == 0)
      throw arguments.misuse(fmt::format("`roost {} {}` has no use for --{}", command, name.name, use.flag));
  }
}

}  // namespace roost::cli

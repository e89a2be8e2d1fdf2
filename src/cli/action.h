#pragma once

#include <span>
#include <string_view>

#include "cli/arguments.h"
#include "cli/suggestion.h"

namespace roost::cli {

using Names = std::span<const std::string_view>;

/// What the first word after a command picks, as in `roost nodes drain`.
struct Action {
  KnownName name;
  /// Those that it takes, between blanks.
  std::string_view flags;
  int (*run)(const Arguments&, Names);

  void refuse_other_flags(const Arguments& arguments, std::string_view command) const;
};

}  // namespace roost::cli

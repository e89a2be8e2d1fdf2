#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "cli/arguments.h"

// What `roost run` makes one job each of.
namespace roost::cli {

using Items = std::vector<std::string>;

/// From --each, --range and --from, in the order typed. Throws if one of them gives none.
Items read_items(const Arguments& arguments);

/// "1..10", "0..100..5", "001..100", and as other schedulers write it, "1-10" and "0-100:5". Both ends count.
void add_range(Items& items, std::string_view range);

/// An item on each line that is neither blank nor a `# comment`, without what a spreadsheet puts around it.
void add_lines(Items& items, std::string_view list);

}  // namespace roost::cli

#pragma once

#include <span>
#include <string_view>

#include "cli/arguments.h"
#include "client/pool.h"

namespace roost::cli {

/// `roost overflow add`, with the operands that follow that word.
int add_outlet(const Arguments& arguments, std::span<const std::string_view> operands);

/// Returns all outlets as they are afterwards. Throws the pool's refusal.
protocol::Overflow change_outlet(client::Pool& pool, protocol::ChangeOutlet change);

}  // namespace roost::cli

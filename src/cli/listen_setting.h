#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "client/pool.h"

namespace roost::cli {

/// LISTEN as this machine's roost.conf has it now. Throws if that cannot be read.
std::string listen_setting(const Home& home);

/// Sees to it that the controller listens, at `wanted` if that is given; or throws what to do about it.
/// Returns where it listens.
std::string make_controller_listen(client::Pool& pool, std::optional<std::string_view> wanted);

/// Where the controller has yet to listen so that allocations' agents can reach it; empty if it already does.
/// In a personal pool that is a free port, unless another is `wanted`. Throws if the caller cannot open it.
std::string address_for_agents(client::Pool& pool, std::optional<std::string_view> wanted);
/// Adds that to roost.conf, and says how to undo it. If `purpose` then throws, it is undone at once.
void listen_for_agents(client::Pool& pool, const std::string& address, const std::function<void()>& purpose);

/// What to add to a file of settings so that it ends with this line, in the file's own line ends.
std::string appendix_for(std::string_view settings, std::string_view line);

}  // namespace roost::cli

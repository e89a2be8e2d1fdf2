#pragma once

#include <array>
#include <string_view>

#include "dialects/condor/flags.h"

namespace roost::condor {

/// For every command that talks to the pool.
inline constexpr auto pool_flags = std::to_array<Flag>({
    {"name", 1, "<host>", "The queue's machine, which must be this one or its controller"},
    {"pool", 1, "<host>", "The pool's machine, which must be this one or its controller"},
    {"debug", 2},
    unsupported("addr", 3, "commands use no TCP port; set ROOST_HOME to choose a pool"),
});

/// Whether `name` is `host`, with or without its domain.
bool names_host(std::string_view name, std::string_view host);

/// By its host name or its name as a node. It starts no daemon.
bool names_this_machine(std::string_view address);

/// Throws UsageError if one of the flags names any machine but this one and its controller, so that nothing
/// happens in the wrong pool.
void require_local_pool(const CommandLine& line,
                        std::initializer_list<std::string_view> flags = {"name", "pool"});

}  // namespace roost::condor

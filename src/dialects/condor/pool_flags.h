#pragma once

#include <array>
#include <string_view>

#include "dialects/condor/flags.h"

namespace roost::condor {

/// For every command that talks to the pool.
inline constexpr auto pool_flags = std::to_array<Flag>({
    {"name", 1, "<host>", "The queue's machine, which must be this one"},
    {"pool", 1, "<host>", "The pool's machine, which must be this one"},
    {"debug", 2},
    unsupported("addr", 3, "roost opens no TCP port; set ROOST_HOME to choose a pool"),
});

/// Whether `name` is `host`, with or without its domain.
bool names_host(std::string_view name, std::string_view host);

/// Throws UsageError if one of the flags names another machine, so that nothing happens in the wrong pool.
void require_local_pool(const CommandLine& line,
                        std::initializer_list<std::string_view> flags = {"name", "pool"});

}  // namespace roost::condor

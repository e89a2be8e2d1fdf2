#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

#include "protocol/client.pb.h"

// Bounds on one request. A refusal is ready to print, and gives the limit.
namespace roost::daemon {

/// Judges a frame by its size and its first bytes, before the rest takes any memory.
std::optional<std::string> check_arriving(std::size_t size, std::string_view start);

/// Fills in the request, or else returns a refusal. That is empty for nonsense, whose sender could not read
/// one.
std::optional<std::string> parse_request(const std::string& frame, protocol::Request& request);

/// Whether parsing the message might make more strings and messages than that.
bool has_more_parts(std::string_view message, std::size_t limit);

/// Whether the request can take long, or draw a large reply.
bool is_heavy(const protocol::Request& request);

}  // namespace roost::daemon

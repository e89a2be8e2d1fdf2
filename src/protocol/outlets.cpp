#include "protocol/outlets.h"

#include <algorithm>

#include <fmt/core.h>

#include "text/printable.h"
#include "text/strings.h"

namespace roost::protocol {
namespace {

/// With a number after it, it must do as a node's name.
constexpr std::size_t longest_name = 40;
constexpr std::size_t largest_route = 1 << 20;
constexpr std::int64_t most_memory_mib = std::int64_t{1} << 30, most_disk_kib = std::int64_t{1} << 42;

bool is_name(std::string_view name) {
  const auto is_alphanumeric = [](char c) { return text::is_letter(c) || text::is_digit(c); };
  const auto is_allowed = [&](char c) { return is_alphanumeric(c) || c == '.' || c == '-' || c == '_'; };
  return !name.empty() && name.size() <= longest_name && is_alphanumeric(name.front()) &&
         std::ranges::all_of(name, is_allowed);
}

bool is_within(std::int64_t number, std::int64_t least, std::int64_t most) {
  return least <= number && number <= most;
}

}  // namespace

std::optional<std::string> objection_to(const Outlet& outlet) {
  const Shape& shape = outlet.shape();
  if (!is_name(outlet.name())) {
    return fmt::format(
        "'{}' is no valid name for an outlet, which has up to {} letters, digits, dots, hyphens and "
        "underscores, "
        "and begins with a letter or a digit",
        text::printable(outlet.name().substr(0, 2 * longest_name)), longest_name);
  }
  if (!Outlet::Engine_IsValid(outlet.engine())) return "the running daemon does not know that engine";
  if (!is_within(shape.cpus(), 1, most_allocated_cpus))
    return fmt::format("--cpus must be from 1 to {}", most_allocated_cpus);
  if (!is_within(shape.gpus(), 0, most_allocated_gpus))
    return fmt::format("--gpus must be from 0 to {}", most_allocated_gpus);
  if (!is_within(shape.memory_mib(), 0, most_memory_mib)) return "--memory must be at most 1024T";
  if (!is_within(shape.disk_kib(), 0, most_disk_kib)) return "--disk must be at most 4096T";
  if (!is_within(shape.time_ms(), 1000, longest_allocation.count()))
    return "--time must be from 1 second to 366 days";
  if (outlet.idle_ms() != 0 && !is_within(outlet.idle_ms(), 1000, longest_idle.count()))
    return "--idle must be from 1 second to 7 days";
  if (!is_within(outlet.most_allocations(), 1, most_allocations))
    return fmt::format("--max must be from 1 to {}", most_allocations);
  if (outlet.route().ByteSizeLong() > largest_route)
    return fmt::format("the prefix, the submit arguments and the environment may take {} MiB together",
                       largest_route >> 20);
  return std::nullopt;
}

}  // namespace roost::protocol

#pragma once

#include <cstdint>
#include <optional>
#include <string>

// The agent notes each contact with the controller in a file, and supervisors read it. So a run ends with its
// lease even if the agent has died. The clock is CLOCK_BOOTTIME, which nobody can set.
namespace roost::launch {

std::int64_t boot_ms();

void note_contact(const std::string& path, std::int64_t at_boot_ms);
/// Nothing if there is no such file, or it makes no sense. It never blocks on what another has put there.
std::optional<std::int64_t> last_contact(const std::string& path);

}  // namespace roost::launch

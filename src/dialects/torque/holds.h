#pragma once

#include <string>
#include <string_view>

#include "dialects/torque/targets.h"

// A job has one hold in roost, and up to three kinds in Torque: a user's, an operator's and the system's.
namespace roost::torque {

/// Reads some of "uos", or "n" for none. The last two kinds are an administrator's to set and clear.
std::string read_holds(std::string_view typed);

/// The row must part its jobs by attribute::hold_types.
std::string holds_of(const posix::Row& jobs);

/// Gives the jobs exactly these holds. Those that run carry on, and are held if they are rerun.
void set_holds(Acts& acts, const posix::Row& jobs, std::string_view holds);

std::string with_holds(std::string_view holds, std::string_view more);
std::string without_holds(std::string_view holds, std::string_view fewer);

}  // namespace roost::torque

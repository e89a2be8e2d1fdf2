#pragma once

// What the programs and the packages agree on about the system pool.
namespace roost::os::shared_install {

inline constexpr const char* daemon_account = "roost";
inline constexpr const char* settings = "/etc/roost/roost.conf";

// The daemon's.
inline constexpr const char* home = "/var/lib/roost";
inline constexpr const char* daemon_folder = "/run/roost";
/// While it exists, commands use the system pool.
inline constexpr const char* marker = "/var/lib/roost/system-pool";

// Root's, where the daemon can change nothing.
inline constexpr const char* runs = "/var/lib/roost-keeper";
inline constexpr const char* keeper_folder = "/run/roost-keeper";
inline constexpr const char* keeper_lock = "/run/roost-keeper/keeper.lock";
inline constexpr const char* keeper_socket = "/run/roost-keeper/keeper.sock";
inline constexpr const char* workers_socket = "/run/roost-keeper/workers.sock";
inline constexpr const char* cgroup = "/sys/fs/cgroup/roost.slice/roost-jobs.service";

}  // namespace roost::os::shared_install

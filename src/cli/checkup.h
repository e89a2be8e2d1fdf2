#pragma once

#include <optional>
#include <string>
#include <vector>

#include "client/pool.h"
#include "os/identity.h"

// What `roost doctor` finds out.
namespace roost::cli {

struct Check {
  /// A note tells of what may well be meant, or cannot be helped. Only a fault changes the exit status.
  enum class Verdict { ok, note, fault };

  /// A word, which scripts rely on.
  std::string topic;
  Verdict verdict = Verdict::ok;
  std::string finding;
  /// A command, with a remark after `#` if it needs one.
  std::string fix = {};
  /// For a limit: "kernel", "polling" or "none"; or else what stands in: "affinity", "signals" or "niceness".
  std::string enforced_by = {};
};

struct Checkup {
  std::vector<Check> detected, limits, health;
};

/// It also works with a pool that is stopped, hung or broken. It starts a personal pool, as any command does.
Checkup check_up(const Home& home);

/// How each thing that roost promises is enforced on the node.
std::vector<Check> check_limits(const Home& home, const protocol::Node& node);

Check check_cards(const protocol::Node& node);
Check check_gpu_trouble(std::string_view trouble, const protocol::Node& node);
/// Nothing unless /proc hides others' processes from the daemon's account. `mounts` is as /proc/mounts.
std::optional<Check> check_hidden_processes(std::string_view mounts, const Home& home,
                                            const std::optional<os::Account>& daemon);

/// `own` is from describe_own_node().
Check check_uplink(const Home& home, const protocol::PoolInfo& own);
/// Nothing for a lone machine.
std::vector<Check> check_cluster(const Home& home, const protocol::PoolInfo& pool);

// For fixes.

/// "sudo " in the system pool.
std::string_view sudo_for(const Home& home);
std::string restart_command(const Home& home);
/// An edit of roost.conf.
std::string edit_settings(const Home& home, std::string_view change);

}  // namespace roost::cli

#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "protocol/client.pb.h"

// The pool as a Grid Engine site: what `qsub` accepts, and so what `qconf` must list. No projects are
// defined, and -P takes any name as a label.
namespace roost::gridengine {

/// A wildcard as in a shell. `a|b` is either, `a&b` both, `!a` the opposite, and parentheses group.
bool matches(std::string_view expression, std::string_view name);
bool is_wildcard(std::string_view text);

/// "lx-amd64"
std::string architecture_of(const protocol::Node& node);

/// The name of the one queue of a pool that defines none.
inline constexpr std::string_view default_queue = "all.q";

std::vector<std::string> queue_names(const protocol::Policy& policy);

/// The queues that a name or wildcard stands for, by their names in roost.conf. `long.q` also finds `long`,
/// and `all.q` the default queue. While none are defined, any name finds itself and a wildcard `all.q`.
std::vector<std::string> find_queues(const protocol::Policy& policy, std::string_view name);

struct ParallelEnvironment {
  std::string_view name;
  /// `$fill_up`, not `$pe_slots`: its slots may lie on several nodes.
  bool spans_nodes;
};

/// The names that sites commonly use.
std::span<const ParallelEnvironment> parallel_environments();

/// One of those, by name or wildcard; or the one that the name is a variant of, as `openmpi_8` is of `mpi`.
/// For any other it is null, and `qsub` warns and keeps the slots on one node.
const ParallelEnvironment* find_parallel_environment(std::string_view name);

/// What `-l` can ask for.
struct Complex {
  enum class Use {
    /// Booked for each slot, and a limit.
    memory_limit,
    /// Booked for each slot. The job may use more.
    memory,
    /// The node has at least so much.
    total_memory,
    disk,
    time_limit,
    /// One of setrlimit(2)'s.
    process_limit,
    gpus,
    slots,
    processors,
    host,
    queue,
    architecture,
    exclusive,
    overflow,
    /// A resource that the pool declares, booked for each slot.
    own,
    /// Accepted with a warning.
    nothing,
  };

  std::string name, shortcut;
  /// As `qconf -sc` has them: "MEMORY", "<=", "YES".
  std::string_view type, relation, consumable;
  Use use;
};

/// Grid Engine's own, `gpu`, and the pool's own resources.
std::vector<Complex> complexes(const protocol::PoolInfo& pool);

/// In bytes. `k`, `m`, `g` and `t` are powers of 1000, and their capitals of 1024. The largest is INFINITY.
std::optional<std::int64_t> parse_memory(std::string_view text);

/// "90", "1:30:00" or "1::", in seconds. The largest is INFINITY.
std::optional<std::int64_t> parse_time(std::string_view text);

}  // namespace roost::gridengine

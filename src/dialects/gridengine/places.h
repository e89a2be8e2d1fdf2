#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "dialects/gridengine/site.h"
#include "dialects/posix/request.h"

// Requests for a kind of node, as clauses of a job's `requirements` or `rank`.
namespace roost::gridengine {

/// By its short or its full name, a wildcard, or a group: `@allhosts`, or `@` and a property.
bool names_node(std::string_view hosts, const protocol::Node& node);

/// Absent if that names no node of the pool.
std::optional<std::string> host_clause(std::string_view hosts, const protocol::PoolInfo& pool);

std::string architecture_clause(std::string_view wanted, const protocol::PoolInfo& pool);

/// For a resource that is a property or an attribute of some node. Absent if it is neither.
std::optional<std::string> attribute_clause(std::string_view name, std::string_view value,
                                            const protocol::PoolInfo& pool);

struct QueueChoice {
  std::optional<std::string> queue;
  /// Empty if any of its nodes will do.
  std::string clause;
};

/// Of a list such as "short.q,long.q@n1", the first queue whose limits allow the job. Throws Denial.
QueueChoice choose_queue(std::string_view list, const posix::Needs& needs, const protocol::PoolInfo& pool);

/// "TRUE", "false", "1" and the like.
std::optional<bool> parse_bool(std::string_view text);

}  // namespace roost::gridengine

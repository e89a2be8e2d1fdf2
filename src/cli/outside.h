#pragma once

#include <span>
#include <string>

#include "cli/json.h"
#include "model/time.h"
#include "protocol/client.pb.h"
#include "term/output.h"

// What runs on a machine outside the queue, as `roost status` tells it.
namespace roost::cli {

/// Its use and cost, and each process that is past the grace. It prints nothing of a quiet machine.
void print_outside(term::Output& out, const protocol::PoolInfo::NodeStatus& machine, Time now);
/// Of many machines: only the processes that are past the grace.
void print_rule_breakers(term::Output& out, std::span<const protocol::PoolInfo::NodeStatus* const> machines,
                         Time now);

Json outside_json(const protocol::PoolInfo::NodeStatus& machine);
Json outsider_json(const protocol::Outsider& process);

/// The `roost run` line that would have queued it, fit for a terminal and a shell. It is empty without the
/// process's arguments, which only its owner is given.
std::string run_line(const protocol::Outsider& process);

}  // namespace roost::cli

#pragma once

#include "protocol/client.pb.h"
#include "term/output.h"

namespace roost::cli {

/// What `roost status` shows of many machines: a row for each, and the sums.
void print_cluster(term::Output& out, const protocol::PoolInfo& pool);

}  // namespace roost::cli

#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "model/time.h"
#include "protocol/client.pb.h"

// The words for why a job waits, which all commands share. All that is returned is fit for a terminal.
namespace roost::client {

/// What is in the way, with no full stop: "it asks for 128G of memory, and the machine has 64G".
std::string obstacle_phrase(const protocol::Explanation& why, const protocol::PoolInfo& pool);

/// For a row of a table: "needs 8 CPUs, 2 free". Empty if the job is about to start.
std::string brief_reason(const protocol::Explanation& why, const protocol::PoolInfo& pool);

/// What is short, who holds it, and when the job should start. It needs an explanation in full.
std::string reason_sentence(const protocol::Explanation& why, const protocol::PoolInfo& pool, Time now);

/// Why some nodes refuse, to follow their number: "not in the queue gpu".
std::string tally_phrase(const protocol::Explanation::Tally& tally);

/// "4 CPUs", "1.5G of memory", "0.5 of a GPU", "2 of Licences"
std::string named_amount(std::string_view resource, double amount);

}  // namespace roost::client

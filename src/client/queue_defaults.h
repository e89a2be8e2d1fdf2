#pragma once

#include "client/job_checks.h"

namespace roost::client {

/// Gives the jobs of each queue statement the defaults of their named queue, for the commands that they leave
/// out. The defaults become part of the submission, so a later change to roost.conf does not alter the jobs.
void apply_queue_defaults(submit::Reading& reading, const Destination& destination);

/// The value of request_gpus for a job that asks only for a node with the property `gpu`: one card. In a pool
/// that knows of none, that is only a label, until cards turn up.
std::string cards_for_gpu_property(const protocol::PoolInfo& pool);

/// The value of request_gpus for a job of this queue that gives none.
std::string cards_by_default(protocol::Queue queue, const protocol::PoolInfo& pool);

}  // namespace roost::client

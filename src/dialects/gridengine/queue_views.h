#pragma once

#include <span>
#include <utility>
#include <vector>

#include "dialects/gridengine/hosts.h"
#include "dialects/gridengine/job_table.h"

namespace roost::gridengine {

/// The running jobs that an instance has, each with its seat there.
using Occupants = std::vector<std::pair<const JobLine*, const JobLine::Seat*>>;

/// One entry for each of the instances. They point into `lines`.
std::vector<Occupants> occupants_of(std::span<const QueueInstance> instances, std::span<const JobLine> lines,
                                    const protocol::Policy& policy);

/// `qstat -f`: each instance with its jobs, then the jobs that wait.
void write_full_view(term::Output& out, const Flags& flags, const protocol::PoolInfo& info,
                     const Columns& columns, std::span<const QueueInstance> instances,
                     std::span<const JobLine> lines);

/// `qstat -g c`: a line for each queue.
void write_queue_summary(term::Output& out, const Flags& flags, std::size_t name_width,
                         std::span<const QueueInstance> instances);

}  // namespace roost::gridengine

#pragma once

#include <vector>

#include "client/pool.h"
#include "protocol/client.pb.h"
#include "submit/description.h"

// The one way in which jobs are queued. Each function checks every job against the file system and the pool,
// prints warnings on standard error, and queues all of the jobs or none. What it throws is ready to print.
namespace roost::client {

/// A set that the pool has accepted.
struct Submitted {
  protocol::SetInfo info;
  protocol::Submission submission;
};

/// In the order of their ids. There are none if the queue statements make no job.
std::vector<Submitted> submit_file(Pool& pool, const submit::Description& description,
                                   const submit::Checks& checks = {});

/// For a set that was made without a file, by submit::to_submission().
protocol::SetInfo submit_set(Pool& pool, protocol::Submission submission, const submit::Checks& checks = {});

/// The sets that submit_file() would queue in an empty pool. Needs no daemon, and touches no pool's folder.
std::vector<Submitted> rehearse_file(const submit::Description& description,
                                     const submit::Checks& checks = {});

}  // namespace roost::client

#pragma once

#include <set>
#include <string>

#include "protocol/worker.pb.h"
#include "transfer/listing.h"

namespace roost::transfer {

/// What the words of a command line may name within the job's folder, as `data.csv`, `--in=data.csv` or the
/// `*.csv` of a line of shell do. These are normal paths, and the empty one is the folder itself.
std::set<std::string> named_paths(const protocol::TransferPlan& plan);

/// Adds those that are there. For one that is not, it adds the folder that would hold it, for the job to make
/// it.
void add_named_files(Listing& listing, const protocol::TransferPlan& plan);

}  // namespace roost::transfer

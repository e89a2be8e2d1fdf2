#pragma once

#include <memory>
#include <string_view>
#include <vector>

#include "engines/engine.h"

namespace roost::engines {

/// The outlet must outlive it. Throws std::runtime_error for submit arguments that it cannot pass on.
std::unique_ptr<Engine> make_slurm(const protocol::Outlet& outlet);

/// The jobs that have this tag or are known, from squeue's lines of
/// ID|STATE|LEFT|USED|NODES|PARTITIONS|REASON|NAME. Throws std::runtime_error if one of them cannot be read,
/// since a job that is left out counts as gone.
std::vector<Listed> read_squeue(std::string_view output, std::string_view tag, const KnownJobs& known = {});

}  // namespace roost::engines

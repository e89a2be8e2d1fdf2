#pragma once

#include <string>

#include "classad/ad.h"
#include "protocol/worker.pb.h"

namespace roost::controller {

/// Whether the job runs in its scratch folder. The rest run in place, as every machine has their files.
bool transfers_files(const classad::Ad& job);

protocol::TransferPlan transfer_plan(const classad::Ad& job, const std::string& scratch);

/// Where the job's `Out` or `Err` goes: a remap applies to these too.
std::string stream_path(const classad::Ad& job, std::string_view attribute,
                        const protocol::TransferPlan& plan);

}  // namespace roost::controller

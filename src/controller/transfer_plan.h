#pragma once

#include <string>

#include "classad/ad.h"
#include "protocol/worker.pb.h"

namespace roost::controller {

protocol::TransferPlan transfer_plan(const classad::Ad& job, const std::string& scratch);

}  // namespace roost::controller

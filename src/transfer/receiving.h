#pragma once

#include "protocol/worker.pb.h"
#include "transfer/line.h"

namespace roost::transfer {

/// The submit host's side of staging out. Nothing shows until all has come, and it is on disk by the return.
wire::Receipt receive_results(Line& line, const protocol::TransferPlan& plan, const wire::Deliver& deliver);

}  // namespace roost::transfer

#pragma once

#include <string>

#include "classad/ad.h"
#include "protocol/worker.pb.h"

namespace roost::controller {

protocol::TransferPlan transfer_plan(const classad::Ad& job, const std::string& scratch);

/// For a command line, which has no lists. It is to do as it would in its own folder: what its words name
/// goes along, and what it has written comes back however it ends.
protocol::TransferPlan command_line_plan(const classad::Ad& job, const std::string& scratch);

/// For a run on another node than its submit host.
void add_streams(protocol::TransferPlan& plan, const classad::Ad& job);

/// The path of the program, which the plan may have moved.
std::string program_in_scratch(const classad::Ad& job, const protocol::TransferPlan& plan);

}  // namespace roost::controller

#pragma once

#include <cstdint>
#include <string_view>

#include "classad/ad.h"
#include "controller/card_variables.h"
#include "controller/gang_view.h"
#include "protocol/agent.pb.h"
#include "protocol/submission.pb.h"

// What a start order needs so that a gang's runs know their places, and mpirun finds what the job has booked.
namespace roost::controller {

/// Puts the run's rank wherever the submit file had $(Node).
void fill_in_node(classad::Ad& job, const GangView& gang);

/// For a job that a gang's run submits: drops what would do harm there.
void forget_gang(Variables& variables);

/// The default for a variable that sets a library's threads: the job's cores, or 1 if each gets a rank.
std::int64_t default_threads(const classad::Ad& job, std::string_view variable, std::int64_t cpus);

/// Completes the order of any run, a lone one too. `node` is the run's own.
void join_gang(protocol::StartRun& order, const classad::Ad& job, const protocol::Stretch& stretch,
               const protocol::CommandLine& line, const protocol::Node& node, const GangView& gang);

}  // namespace roost::controller

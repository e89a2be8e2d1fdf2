#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "controller/card_variables.h"
#include "protocol/agent.pb.h"
#include "protocol/submission.pb.h"

// The variables by which a run learns what it has booked, in the words that its submission has chosen.
namespace roost::controller {

/// Where one of a job's runs is.
struct Seat {
  const protocol::Run& run;
  const protocol::Node& node;
  bool has_run_before;
};

/// Has the order make a file in the run's scratch folder, and returns its path.
std::string add_run_file(protocol::StartRun& order, std::string_view name, std::string content);

/// Those of the run with this rank, whose files it adds to the order. Only the first rank gets the ones that
/// go through the whole gang. One that has nothing to list is empty, and is to be left unset.
/// Throws std::runtime_error for a bad name, or for too much text.
Variables run_variables(const protocol::CommandLine& line, const std::vector<Seat>& seats, std::size_t rank,
                        protocol::StartRun& order);

/// Takes out those of the job from which this one was submitted.
void forget_run_variables(Variables& variables);

}  // namespace roost::controller

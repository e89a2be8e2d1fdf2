#pragma once

#include <string>
#include <utility>
#include <vector>

#include "dag/dag.h"

namespace roost::dag {

/// What the command line adds to the driver's job.
struct DriverJob {
  /// The driver's path.
  std::string program;
  std::string notification;
  bool imports_environment = false;
  /// Names of the submitter's variables, beside PATH, HOME and the other usual ones.
  std::vector<std::string> inherited_variables;
  std::vector<std::pair<std::string, std::string>> environment;
  /// Lines of the submit language, which go before `queue`.
  std::vector<std::string> lines;
};

/// The text of FILE.condor.sub, which runs the driver as a job.
std::string submit_file_text(const Options& options, const Dag& dag, const DriverJob& job);

/// Takes from an earlier FILE.condor.sub the -MaxJobs, -MaxIdle, -MaxPre and -MaxPost that the options lack.
void keep_throttles(Options& options, const std::string& submit_file);

}  // namespace roost::dag

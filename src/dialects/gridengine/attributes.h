#pragma once

#include "model/codes.h"
#include "protocol/job.pb.h"

// What `qsub` notes on a job for `qstat` and `qacct` to show. Each is a string, and is absent or empty unless
// its option was given. A job's slots are not among them: those are its cores, on all of its nodes together.
namespace roost::gridengine {
namespace label {

/// Under full names, with values as they were typed: "h_rt=1:00:00,mem_free=100M".
inline constexpr const char* hard_resources = "SgeHardResources";
inline constexpr const char* soft_resources = "SgeSoftResources";
/// As typed, with commas between. So are the next two.
inline constexpr const char* hard_queues = "SgeHardQueues";
inline constexpr const char* soft_queues = "SgeSoftQueues";
inline constexpr const char* master_queues = "SgeMasterQueues";
inline constexpr const char* parallel_environment = "SgeParallelEnvironment";
/// "4", "2-8"
inline constexpr const char* slot_range = "SgeSlotRange";

/// -hold_jid and -hold_jid_ad as typed. ads::prerequisites_of() has the jobs that they came to.
inline constexpr const char* predecessors = "SgePredecessors";
inline constexpr const char* array_predecessors = "SgeArrayPredecessors";

/// -o, -e, -i and -S as typed.
inline constexpr const char* output_paths = "SgeOutputPaths";
inline constexpr const char* error_paths = "SgeErrorPaths";
inline constexpr const char* input_paths = "SgeInputPaths";
inline constexpr const char* shells = "SgeShells";
/// Present with -cwd or -wd.
inline constexpr const char* directory = "SgeDirectory";

inline constexpr const char* account = "SgeAccount";
inline constexpr const char* project = "SgeProject";
/// "a=1,b=2"
inline constexpr const char* context = "SgeContext";
/// Letters of "beasn".
inline constexpr const char* mail_options = "SgeMailOptions";
inline constexpr const char* mail_list = "SgeMailList";
inline constexpr const char* job_share = "SgeJobShare";
inline constexpr const char* binding = "SgeBinding";

/// These are "y" or "n".
inline constexpr const char* merges_streams = "SgeMergesStreams";
inline constexpr const char* notifies = "SgeNotifies";
inline constexpr const char* reserves = "SgeReserves";
inline constexpr const char* reruns = "SgeReruns";

}  // namespace label

/// The exit codes by which a job asks to be run again, and to be put in error.
inline constexpr int exit_to_requeue = 99, exit_to_error = 100;

/// The subcode of a hold by `qhold` has a bit for each kind. With none, it is a user's.
enum HoldKind : int { user_hold = 1, operator_hold = 2, system_hold = 4 };

/// `Eqw`: it is held, and nobody asked for that. The hold has the reason.
inline bool is_in_error(const protocol::JobRecord& record) {
  const auto code = static_cast<HoldCode>(record.hold().code());
  return record.phase() == protocol::HELD && code != HoldCode::user_request &&
         code != HoldCode::submitted_on_hold;
}

}  // namespace roost::gridengine

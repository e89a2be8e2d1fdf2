#pragma once

// What `qsub` and `qalter` note on a job for `qstat` to show. Each is a string, as it was typed, and is
// absent where the option was not given. So a job from another dialect has none.
//
// The rest is in the attributes that every job has: JobBatchName, BatchQueue, JobPrio, DeferralTime, Out,
// Err, Iwd, NotifyUser (-M), JobMaterializeLimit (the % of -t), and the requests.
namespace roost::torque::attribute {

inline constexpr const char* account = "PbsAccount";
inline constexpr const char* checkpoint = "PbsCheckpoint";
/// A number: the limit of -l cput.
inline constexpr const char* cpu_seconds = "PbsCpuSeconds";
/// With full ids: "afterok:7.head:8.head,afterany:9.head".
inline constexpr const char* depend = "PbsDepend";
/// A number: how many of the jobs that `depend=on:N` awaits have yet to be submitted.
inline constexpr const char* awaited_jobs = "PbsAwaitedJobs";
/// The path of -d.
inline constexpr const char* init_work_dir = "PbsInitWorkDir";
/// Some of "uos". A job that is held without any has a user's hold. On a running job it is a hold for
/// when that is rerun.
inline constexpr const char* hold_types = "PbsHoldTypes";
/// "oe", "eo" or "n".
inline constexpr const char* join_path = "PbsJoinPath";
inline constexpr const char* keep_files = "PbsKeepFiles";
inline constexpr const char* mail_points = "PbsMailPoints";
/// "y" or "n".
inline constexpr const char* rerunable = "PbsRerunable";
/// A line of NAME=VALUE for each resource of -l, by name: "mem=4gb\nnodes=1:ppn=4\nwalltime=01:00:00".
inline constexpr const char* resource_list = "PbsResourceList";
inline constexpr const char* shell_path_list = "PbsShellPathList";
/// qsub's command line, less the values of -v and -F, which are private.
inline constexpr const char* submit_args = "PbsSubmitArgs";

}  // namespace roost::torque::attribute

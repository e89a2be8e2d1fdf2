#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace roost::dag {

/// How many of each may be under way at once. 0 is no limit.
struct Throttles {
  std::uint32_t jobs = 0;  ///< Nodes whose jobs are queued.
  std::uint32_t idle = 0;  ///< Jobs that wait.
  std::uint32_t pre = 20, post = 20, hold = 20;
};

/// The DAGMAN_ settings that the driver heeds, from the file that CONFIG or -config names.
struct Settings {
  Throttles most{.idle = 1000};          ///< DAGMAN_MAX_JOBS_SUBMITTED, _JOBS_IDLE, _PRE_SCRIPTS, ...
  bool always_runs_post = false;         ///< DAGMAN_ALWAYS_RUN_POST: also when the PRE script has failed.
  bool submits_depth_first = false;      ///< DAGMAN_SUBMIT_DEPTH_FIRST
  bool retries_node_first = false;       ///< DAGMAN_RETRY_NODE_FIRST: a retry goes before other ready nodes.
  bool suppresses_job_logs = false;      ///< DAGMAN_SUPPRESS_JOB_LOGS: the nodes' own `log` is not written.
  bool suppresses_notification = false;  ///< DAGMAN_SUPPRESS_NOTIFICATION: nodes get `notification = never`.
  std::uint32_t max_job_holds = 100;  ///< DAGMAN_MAX_JOB_HOLDS: a job held so often is removed. 0 is never.
  std::uint32_t max_submit_attempts = 6;  ///< DAGMAN_MAX_SUBMIT_ATTEMPTS

  // read() and rescue.h heed these.
  bool appends_variables = false;  ///< DAGMAN_DEFAULT_APPEND_VARS
  bool renames_nodes = true;       ///< DAGMAN_MUNGE_NODE_NAMES: "0.A" and "1.A" with several files.
  bool rescues = true;             ///< DAGMAN_AUTO_RESCUE
  bool resets_retries = true;      ///< DAGMAN_RESET_RETRIES_UPON_RESCUE
  bool is_strict = true;           ///< DAGMAN_USE_STRICT: a rescue file must name only nodes that exist.
  std::uint32_t max_rescue = 100;  ///< DAGMAN_MAX_RESCUE_NUM
};

/// What condor_submit_dag was told, as far as the driver must know it.
struct Options {
  /// As typed. The first is the *primary* one, after which the side files are named.
  std::vector<std::string> files;
  std::string config_file;
  /// Each file's paths start at its own folder.
  bool uses_dag_folder = false;
  /// Where FILE.dagman.out goes.
  std::string output_folder;

  // These override Settings, in which read() puts them.
  std::optional<std::uint32_t> max_jobs, max_idle, max_pre, max_post, max_hold;
  std::optional<bool> always_runs_post, suppresses_notification, rescues;

  /// The rescue file to start from. 0 is the latest.
  std::uint32_t rescue_from = 0;
  /// A save point to start from instead.
  std::string save_file;
  /// Carry on from FILE.nodes.log, as after a crash.
  bool recovers = false;
  /// For sub-DAGs: they start afresh too.
  bool forces = false;

  /// Added to each node's.
  int priority = 0;
  /// Each node's jobs may overflow, unless its own file says otherwise.
  bool overflows = false;
  /// These two are attributes of the driver's job, and not arguments.
  std::string batch_name, batch_id;
  /// From 0 to 7: how much FILE.dagman.out says.
  int debug_level = 3;
};

/// The driver's arguments, in condor_dagman's words: `-Dag FILE -MaxJobs 4 ...`.
std::vector<std::string> to_arguments(const Options& options);
/// Also takes what HTCondor's own condor_submit_dag writes. Throws std::runtime_error, which names the word.
Options from_arguments(std::span<const std::string_view> arguments);

/// What a SUBDAG EXTERNAL of `file` inherits. Its priority is left to the caller.
Options for_subdag(const Options& outer, std::string file);

/// Where the paths in one of the DAG files start. Empty without -usedagdir.
std::string working_folder(const Options& options, const std::string& file);

/// Adds the variables of `A=1;B=2`, or of `|A=1;2|B=3` with a separator of its own. Returns a piece that is
/// not NAME=VALUE, if there is one.
std::optional<std::string_view> add_assignments(std::string_view list,
                                                std::vector<std::pair<std::string, std::string>>& variables);

/// The files beside a DAG. Each is the primary file's path with this suffix.
struct SideFiles {
  explicit SideFiles(const Options& options);

  std::string submit;     ///< .condor.sub
  std::string log;        ///< .dagman.log, the event log of the driver's own job
  std::string output;     ///< .lib.out
  std::string error;      ///< .lib.err
  std::string debug;      ///< .dagman.out
  std::string nodes_log;  ///< .nodes.log
  std::string metrics;    ///< .metrics
  std::string lock;       ///< .lock, on which a running driver has os::lock_file()'s lock
  std::string halt;       ///< .halt
};

}  // namespace roost::dag

#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "dag/dag.h"
#include "model/ids.h"

// How far a DAG has come. The driver keeps it in a file beside the DAG, to which it adds a line for each
// change. That is what the next driver carries on from, and what `roost show` reads, also after the end.
namespace roost::dag {

/// These two have DAGMan's numbers.
enum class NodeStatus : std::uint8_t {
  unready,  ///< A parent is not done.
  ready,    ///< Its jobs may be submitted.
  pre,      ///< Its PRE script runs, or waits to.
  queued,
  post,
  done,
  failed,
  futile,  ///< An ancestor has failed.
};
enum class DagStatus : std::uint8_t { ok, error, node_failed, aborted, removed, cycle, halted };

/// A node's latest try.
struct NodeProgress {
  NodeStatus status = NodeStatus::unready;
  /// 0 for the first.
  std::uint32_t retry = 0;
  /// 0 if it has submitted none. A sub-DAG's is its driver.
  SetId set = 0;
  std::uint32_t jobs = 0, removed_jobs = 0;
  std::optional<int> pre_result;
  /// What its jobs came to, as $RETURN says it.
  int jobs_result = 0;
  /// How many of them exited with each code: "0:3,1:1".
  std::string exit_codes;
  /// What went wrong, if anything did, as one harmless line.
  std::string reason;
  /// The script of its status has ended so, and the driver has yet to act on that.
  std::optional<int> script_result;

  bool operator==(const NodeProgress&) const = default;
};

struct Progress {
  /// Whose it is. 0 if there is no file.
  SetId driver = 0;
  /// Tells that set from one of the same number in another pool. Times are milliseconds since the epoch.
  std::int64_t submitted_at = 0;
  std::int64_t started_at = 0;
  /// The rescue file or save point that it started from, if any.
  std::string starting_point;
  /// Of the driver's sets, those after this one may be missing below.
  SetId last_set = 0;

  DagStatus status = DagStatus::ok;
  /// It has been aborted, removed or halted, and ends with this exit status unless a FINAL node decides.
  std::optional<int> stopped_with;
  /// Present once it has ended.
  std::optional<int> exit_status;
  /// One for each of the DAG's.
  std::vector<NodeProgress> nodes;
};

/// FILE.progress
std::string progress_path(const Options& options);

/// Passes over nodes that the DAG no longer has, and what is not a whole line. Throws std::system_error if
/// the file is there and cannot be read.
Progress read_progress(const std::string& path, const Dag& dag);

/// The whole file, and the lines that are added to it.
std::string progress_text(const Progress& progress, const Dag& dag);
std::string status_line(const Progress& progress);
std::string node_line(std::string_view name, const NodeProgress& node);
std::string script_line(std::string_view name, int result);

}  // namespace roost::dag

#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "dag/dag.h"
#include "model/ids.h"

namespace roost::dagman {

enum class ScriptKind : std::uint8_t { pre, post, hold };

constexpr const char* name_of(ScriptKind kind) {
  return kind == ScriptKind::pre ? "PRE" : kind == ScriptKind::post ? "POST" : "HOLD";
}

struct ScriptRun {
  dag::NodeIndex node = 0;
  ScriptKind kind = ScriptKind::pre;
};

inline const dag::Script& script_of(const dag::Dag& dag, ScriptRun run) {
  const dag::Node& node = dag.nodes[run.node];
  return *(run.kind == ScriptKind::pre ? node.pre : run.kind == ScriptKind::post ? node.post : node.hold);
}

/// Something for the logs.
struct Happening {
  enum class Kind : std::uint8_t {
    script_started,
    script_deferred,
    script_ended,
    skipped,  ///< By PRE_SKIP.
    submit_failed,
    submitted,
    executing,
    evicted,
    held,
    released,
    terminated,
    removed,
    jobs_ended,
    retrying,
    failed,
    aborts_dag,
  };
  Kind kind = Kind::submitted;
  dag::NodeIndex node = 0;
  std::uint32_t retry = 0;
  /// The first of the jobs that it concerns. Its set is 0 if the node has none.
  JobId job;
  std::uint32_t jobs = 1;
  ScriptKind script = ScriptKind::pre;
  int result = 0;
  std::string reason;
};

/// What a Plan wants done, in this order.
struct Effects {
  bool kills_scripts = false;
  bool writes_rescue = false;
  /// Nodes that have one, and have begun.
  std::vector<dag::NodeIndex> save_points;
  /// Progress to record. If the DAG has been stopped, that must be on disk before anything is removed.
  std::vector<dag::NodeIndex> changed;
  bool has_new_status = false;
  std::vector<SetId> removals;
  std::vector<Happening> happenings;
};

}  // namespace roost::dagman

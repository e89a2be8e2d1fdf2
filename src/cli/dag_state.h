#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "cli/jobs.h"
#include "cli/json.h"
#include "dag/dag.h"
#include "dag/progress.h"
#include "term/table.h"

namespace roost::cli {

/// From the liveliest to the most settled.
enum class NodeState : std::uint8_t {
  running,
  pre_script,
  post_script,
  waiting,
  held,
  ready,
  blocked,
  failed,
  cancelled,
  not_run,
  succeeded
};

/// These are also the values of "state" in JSON.
std::string_view state_name(NodeState state);
term::Cell state_cell(NodeState state);

class NodeCounts {
 public:
  void add(NodeState state) { ++counts_[static_cast<std::size_t>(state)]; }
  std::size_t of(NodeState state) const { return counts_[static_cast<std::size_t>(state)]; }
  /// The states that occur, by name.
  std::vector<std::pair<std::string, std::uint64_t>> occurring() const;
  /// "2 running, 96 blocked"
  std::string describe() const;
  Json json() const;

 private:
  std::array<std::size_t, static_cast<std::size_t>(NodeState::succeeded) + 1> counts_{};
};

/// A DAG's nodes as they are now: its files say what they are, its progress file how far each has come, and
/// the queue what their jobs are doing.
class DagState {
 public:
  /// Throws, with a message for the user, if the DAG is another user's or its files no longer tell.
  DagState(Jobs& jobs, const Job& driver);
  /// Nothing instead.
  static std::optional<DagState> if_known(Jobs& jobs, const protocol::SetInfo& set);

  const dag::Dag& dag() const { return dag_; }
  const dag::Options& options() const { return options_; }
  const dag::Progress& progress() const { return progress_; }
  const NodeCounts& counts() const { return counts_; }
  NodeState state(dag::NodeIndex node) const { return states_[node]; }

  /// What keeps its jobs back, or else what went wrong in its latest try. May be empty.
  std::string reason(dag::NodeIndex node) const;
  /// The set of its latest try, or 0.
  SetId set(dag::NodeIndex node) const { return progress_.nodes[node].set; }
  /// The same as commands take it. Empty for none.
  std::string id(dag::NodeIndex node) const;

  Json json() const;

 private:
  void read_progress(const Job& driver);
  NodeState state_of(const dag::NodeProgress& node, bool has_ended) const;

  dag::Options options_;
  dag::Dag dag_;
  dag::Progress progress_;
  std::map<SetId, protocol::SetInfo> queued_;
  std::map<SetId, std::string> obstacles_;
  std::vector<NodeState> states_;
  NodeCounts counts_;
};

/// The jobs in the queue of a DAG's nodes, and of its sub-DAGs' nodes. No driver is among them.
struct NodeJobs {
  NodeJobs(client::Pool& pool, SetId driver);

  Selection selection;
  protocol::Counts counts;
};

}  // namespace roost::cli

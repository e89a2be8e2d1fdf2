#pragma once

#include <array>
#include <deque>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "dag/dag.h"
#include "dag/progress.h"
#include "dagman/census.h"
#include "dagman/effects.h"
#include "dagman/line.h"
#include "model/time.h"

namespace roost::dagman {

using dag::DagStatus;
using dag::NodeStatus;

/// DAGMan's.
inline constexpr int exit_failed = 1, exit_removed = 2;

/// Every decision about a DAG: it hands out the scripts to run and the nodes to submit, and is told what came
/// of them. It reads no clock and does no I/O. An event costs what it changes, whatever the DAG's size.
class Plan {
 public:
  /// Carries on from `progress`, of which it needs only what cannot be worked out: a node that is ready or
  /// futile may be given as unready.
  Plan(const dag::Dag& dag, dag::Progress progress);

  /// Call after any events, with no node out for submitting. It ends the DAG, or starts its FINAL node, when
  /// nothing else is left to do. While the DAG is halted, no PRE script and no job is handed out.
  void advance(bool is_halted);

  std::optional<ScriptRun> next_script(Time now);
  /// When a deferred script is due.
  std::optional<Time> next_deadline() const;
  /// `jobs_gathered` are those of the nodes that are out already. One of the next three calls must follow.
  std::optional<NodeIndex> next_to_submit(std::uint32_t jobs_gathered);

  void on_submitted(NodeIndex node, SetId set, std::uint32_t jobs);
  void on_submit_failed(NodeIndex node, std::string reason);
  void put_back(NodeIndex node);

  /// `trouble` says why it could not be started, if so.
  void on_script_ended(ScriptRun run, int result, const std::string& trouble, Time now);
  /// Of any set. Those that are neither the driver's nor a node's are passed over.
  void on_news(const protocol::Stretch& news);
  /// The driver's own job is being removed.
  void on_removal();

  Effects take_effects();

  const dag::Progress& progress() const { return progress_; }
  const Census& census() const { return census_; }
  const dag::Throttles& throttles() const { return most_; }
  /// SERVICE nodes count for nothing.
  std::uint32_t count(NodeStatus status) const { return counts_[static_cast<std::size_t>(status)]; }
  std::uint32_t node_count() const;
  /// As DAG_Status gives it.
  DagStatus status() const;

 private:
  struct Scripts {
    std::deque<NodeIndex> waiting;
    std::uint32_t running = 0;
  };

  // plan.cpp: the graph, and the DAG as a whole
  void restore(NodeIndex node);
  void set_status(NodeIndex node, NodeStatus status);
  void release(dag::Vertex vertex);
  void release_children(dag::Vertex vertex);
  void doom_descendants(NodeIndex node);
  void open_gate();
  void heed_edits(const protocol::JobRecord& driver);
  void stop(DagStatus why, int exit_status);
  bool is_stopped(NodeIndex node) const;
  bool is_under_way() const;
  void end(int exit_status);

  // node_life.cpp: one node's way
  void begin(NodeIndex node, bool goes_first);
  void line_up(NodeIndex node, bool goes_first);
  void await_script(ScriptRun run);
  void after_script(ScriptRun run, int result, const std::string& trouble);
  void after_pre(NodeIndex node, int result, std::string reason);
  void note_move(NodeIndex node, const protocol::Stretch& news, const Census::Move& move);
  void after_jobs(SetId set);
  void conclude_jobs(NodeIndex node, int result, std::string reason);
  void conclude(NodeIndex node, int result, std::string reason);
  bool aborts(NodeIndex node, int result) const;
  void interrupt(NodeIndex node);
  void unseat(NodeIndex node);
  Happening& note(Happening::Kind kind, NodeIndex node, int result = 0);

  bool is_ordinary(NodeIndex node) const { return dag_.nodes[node].role == dag::Node::Role::job; }
  Scripts& scripts(ScriptKind kind) { return scripts_[static_cast<std::size_t>(kind)]; }

  const dag::Dag& dag_;
  dag::Progress progress_;
  dag::Throttles most_;
  std::array<std::uint32_t, 8> counts_{};
  /// For each vertex, the parents that are not done. A PROVISIONER counts as one until it opens the gate.
  std::vector<std::uint32_t> awaited_;
  std::vector<bool> is_doomed_, has_changed_;
  bool is_gate_open_ = false, is_halted_ = false;

  Line line_;
  /// Ready nodes of the special kinds, which no throttle applies to.
  std::deque<NodeIndex> unthrottled_;
  std::array<Scripts, 3> scripts_;
  std::multimap<Time, ScriptRun> deferred_;
  Census census_;
  Effects effects_;
};

}  // namespace roost::dagman

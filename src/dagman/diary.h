#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>

#include "dag/options.h"
#include "dagman/plan.h"

namespace roost::dagman {

/// FILE.dagman.out, in the words that tools look for in DAGMan's.
class DebugLog {
 public:
  /// The least -debug that shows a line.
  enum Level { always = 0, error = 1, normal = 2, verbose = 3 };

  DebugLog(std::string path, int level) : path_{std::move(path)}, level_{level} {}

  /// Each line of the text gets the time.
  void say(Level level, std::string_view text);
  void flush();

 private:
  std::string path_, unwritten_;
  int level_;
};

/// Writes what has happened into FILE.dagman.out and the JOBSTATE_LOG, and the ends of POST scripts into
/// FILE.nodes.log.
class Diary {
 public:
  Diary(const dag::Options& options, const dag::Dag& dag, DebugLog& log);

  /// A line of the JOBSTATE_LOG about the driver, such as "DAGMAN_FINISHED 0".
  void tell_of_driver(std::string_view what);
  /// For the JOBSTATE_LOG's lines about the node.
  void set_tag(NodeIndex node, std::string tag) { tries_[node].tag = std::move(tag); }
  void tell(std::span<const Happening> happenings);
  void tell_counts(const Plan& plan);
  void tell_failures(const Plan& plan);
  void flush();

 private:
  struct Try {
    /// Tries are numbered through all runs of the DAG. 0 is none yet.
    std::uint64_t sequence = 0;
    std::string tag;
  };
  void find_earlier_tries();
  void tell_of_script(const Happening& what);
  void tell_of_job(const Happening& what, std::string_view event);
  void tell_of_node(const Happening& what);
  void add_state(const Happening& what, std::string_view event, std::string_view id);

  const dag::Dag& dag_;
  DebugLog& log_;
  std::string nodes_log_;
  std::string unwritten_states_, unwritten_events_;
  std::unordered_map<NodeIndex, Try> tries_;
  std::uint64_t last_sequence_ = 0;
};

std::string_view name_of(DagStatus status);
std::string_view name_of(NodeStatus status);

}  // namespace roost::dagman

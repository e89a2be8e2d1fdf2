#pragma once

#include <chrono>
#include <cstdint>
#include <deque>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <utility>
#include <vector>

#include "dag/graph.h"
#include "dag/options.h"
#include "dag/words.h"
#include "macro/diagnostic.h"
#include "macro/source.h"

// What DAG files say, with includes, splices and ALL_NODES worked in. What many nodes have in common, they
// share. A relative path starts at the folder where the DAG was submitted, unless its comment says otherwise.
namespace roost::dag {

/// What a node submits.
struct Description {
  enum class Kind : std::uint8_t { submit_file, inline_text, subdag };
  Kind kind = Kind::submit_file;
  /// The path of a file, which starts at the node's folder, or the lines of an inline description.
  std::string text;
  /// Where those lines begin.
  macro::Position position;
};

struct Script {
  struct Deferral {
    int status = 0;  ///< On this exit status the script is run again after the delay.
    std::chrono::seconds delay{};
  };
  /// The program and its arguments, with $JOB and the like as typed. It runs in the node's folder.
  std::vector<std::string> words;
  std::optional<Deferral> deferral;
  /// DEBUG's file, which starts at the node's folder, and the streams that are added to it.
  std::string debug_file;
  bool keeps_output = false, keeps_error = false;
};

/// A macro of VARS.
struct Variable {
  /// `+Name` has become `My.Name`.
  std::string name;
  /// Without its quotes and escapes. $(JOB) and $(RETRY) are still in it, for the submit language to expand.
  std::string value;
  /// It is defined after the description's own lines, and so overrides them.
  bool is_appended = false;
};

/// CATEGORY and MAXJOBS.
struct Category {
  std::string name;
  std::optional<std::uint32_t> max_jobs;
};

struct Node {
  enum class Role : std::uint8_t { job, final, service, provisioner };
  struct Abort {
    int on_status = 0;
    /// The driver's own exit status, if it is not the node's.
    std::optional<int> returns;
  };

  /// That of a spliced node is "splice+node".
  std::string name;
  macro::Position position;
  Role role = Role::job;
  bool is_noop = false;
  /// By the DAG file or a rescue file.
  bool is_done = false;
  const Description* description = nullptr;
  /// Its DIR, below that of its splices, or its file's folder with -usedagdir. Empty if there is none.
  std::string folder;
  /// Its VARS statements, which have been checked. Dag::variables() takes them apart when its turn comes.
  std::vector<Line> variable_lines;
  const Script *pre = nullptr, *post = nullptr, *hold = nullptr;
  std::optional<int> pre_skip;
  std::uint32_t retries = 0;
  std::optional<int> unless_exit;
  std::optional<Abort> abort;
  /// As the file gives it. The DAG's own priority is to be added.
  int priority = 0;
  /// In Dag::categories.
  std::optional<std::uint32_t> category;
};

struct DotFile {
  std::string path;
  /// A file whose lines go into the graph, before its nodes.
  std::string header;
  bool is_updated = false, is_overwritten = true;
};

struct StatusFile {
  std::string path;
  std::chrono::seconds least_interval{60};
  bool is_always_updated = false;
};

/// What nodes point to.
struct Store {
  std::deque<Origin> origins;
  std::deque<Description> descriptions;
  std::deque<Script> scripts;
};

/// Finds nodes by name. It is one flat table, since cache misses are most of the time of reading a large DAG.
class NameIndex {
 public:
  explicit NameIndex(std::size_t most_nodes = 0);

  std::optional<NodeIndex> find(std::string_view name, const std::vector<Node>& nodes) const;
  /// The name must be new.
  void add(std::string_view name, NodeIndex node);

 private:
  static constexpr NodeIndex vacant = ~NodeIndex{0};
  struct Slot {
    std::uint32_t hash = 0;
    NodeIndex node = vacant;
  };

  std::vector<Slot> slots_;
};

struct Dag {
  /// In the order of their lines. A node's index is its vertex in the graph.
  std::vector<Node> nodes;
  /// Has no cycle. Only nodes with the role `job` have parents or children.
  Graph graph;
  std::vector<Category> categories;
  std::optional<NodeIndex> final_node, provisioner;

  /// CONFIG's, with the command line's limits in place of those that it gives too.
  Settings settings;
  std::optional<DotFile> dot_file;
  std::optional<StatusFile> status_file;
  std::string jobstate_log;
  /// The file to write when the node first starts. Its folder may be missing.
  std::unordered_map<NodeIndex, std::string> save_points;

  /// For the driver's job: SET_JOB_ATTR's lines, ENV GET's names and ENV SET's variables.
  std::vector<std::pair<std::string, std::string>> attributes;
  std::vector<std::string> inherited_variables;
  std::vector<std::pair<std::string, std::string>> environment;

  std::vector<macro::Diagnostic> warnings;

  NameIndex index;
  /// Because of this a Dag can be moved, and not copied.
  Store store;

  Dag() = default;
  Dag(Dag&&) = default;
  Dag& operator=(Dag&&) = default;

  std::optional<NodeIndex> find(std::string_view name) const { return index.find(name, nodes); }
  /// No two have the same name.
  std::vector<Variable> variables(const Node& node) const;
};

/// Reads the options' DAG files and configuration, and no rescue file. Throws macro::Error.
/// Relative paths are opened from `folder`, which no path of the result includes.
Dag read(const Options& options, const std::string& folder = {});

}  // namespace roost::dag

#pragma once

#include <sys/types.h>

#include <cstddef>
#include <cstdint>
#include <deque>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "dag/dag.h"
#include "dag/words.h"
#include "macro/lines.h"

// The first stage of reading a DAG: each file is cut into statements once, however often it is included or
// spliced. So the size of the whole is known, and a bomb refused, before any node is made.
namespace roost::dag {

enum class Keyword : std::uint8_t {
  // These declare a node.
  job,
  final,
  service,
  provisioner,
  subdag,
  // These say something of a node, or of ALL_NODES.
  vars,
  script,
  pre_skip,
  retry,
  abort_dag_on,
  priority,
  category,
  // The rest.
  done,
  save_point_file,
  parent,
  pin_in,
  pin_out,
  connect,
  include,
  splice,
  submit_description,
  maxjobs,
  config,
  set_job_attr,
  env,
  dot,
  node_status_file,
  jobstate_log,
  reject,
};

constexpr bool declares_node(Keyword keyword) { return keyword <= Keyword::subdag; }
constexpr bool takes_all_nodes(Keyword keyword) {
  return keyword >= Keyword::vars && keyword <= Keyword::category;
}

struct File;

struct Statement {
  Keyword keyword;
  /// Without the lines of an inline description: what follows its end is joined to what comes before.
  Line line;
  const Description* inline_description = nullptr;
  /// What an INCLUDE or a SPLICE names.
  const File* file = nullptr;

  Words words() const;
};

struct Size {
  std::size_t nodes = 0, statements = 0, bytes = 0;
};

struct File {
  std::string path;
  /// Where the relative paths in it start.
  std::string folder;
  std::deque<Statement> statements;
  /// With all that it includes and splices.
  Size size;

  /// In order, with those of an included file in the place of its INCLUDE.
  template <typename Visitor>
  void for_each_statement(const Visitor& visit) const {
    for (const Statement& statement : statements) {
      if (statement.keyword == Keyword::include) {
        statement.file->for_each_statement(visit);
      } else {
        visit(statement, *this);
      }
    }
  }
};

class Files {
 public:
  /// Relative paths are opened from `root`. The statements point into `store`.
  Files(std::string root, Store& store) : root_{std::move(root)}, store_{store} {}

  /// Throws macro::Error for an unknown keyword, a loop, or a limit passed.
  const File& load(const std::string& path, const std::string& folder, const macro::Position& named_at = {});
  const Size& size() const { return size_; }

 private:
  struct Open {
    std::pair<dev_t, ino_t> identity;
    std::string path;
  };

  void enter(const std::string& path, const macro::Position& named_at);
  std::optional<Line> next_line(macro::Lines& lines, const Origin& file);
  Statement read_statement(const Line& line, macro::Lines& rest, const std::string& folder);
  const File& load_named(const Statement& statement, const std::string& folder);
  void grow(const Size& more, const macro::Position& cause);

  std::string root_;
  Store& store_;
  std::map<std::pair<std::string, std::string>, File> files_;
  std::vector<Open> open_;
  Size size_;
};

}  // namespace roost::dag

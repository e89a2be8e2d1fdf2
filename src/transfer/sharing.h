#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "protocol/worker.pb.h"
#include "transfer/line.h"

// Whether a node has the very folders that the submit host has under the same names.
//
// The submit host makes a file there for a moment, and the node looks for it. Its name is new, so no cache of
// NFS can have an answer for it. A folder in which no file can be made is known by its inode and the
// nanosecond of its last change. That alone would not do for the rest, as copies of one disk agree in both.
namespace roost::transfer {

/// The job's folder, unless that cannot matter, and those of its streams.
std::vector<std::string> folders_in_question(const protocol::TransferPlan& plan);

/// The submit host's side. Its files go when it does.
class Probes {
 public:
  Probes(const protocol::TransferPlan& plan, const wire::Survey& survey);
  Probes(const Probes&) = delete;
  Probes& operator=(const Probes&) = delete;
  ~Probes();

  const wire::Marks& marks() const { return marks_; }

 private:
  wire::Marks marks_;
  std::vector<std::string> made_;
};

/// The node's side. It remembers what it finds, so that the rest of a set need not ask.
class Sharing {
 public:
  /// Settles all that it can alone.
  explicit Sharing(const protocol::TransferPlan& plan);

  bool is_settled() const { return open_.empty(); }
  void ask(Line& line);
  /// For when the submit host is away: whether earlier sets have found all the rest to be shared.
  bool settle_by_the_past();

  bool is_shared(const std::string& folder) const;

 private:
  struct Question {
    std::string folder;
    /// Names the submit host, the folder, and what this node has under that name.
    std::string subject;
    bool was_shared = false;
  };

  std::string memo_path(const Question& question) const;
  std::string memo(const Question& question, bool is_shared) const;
  void remember(const Question& question, bool is_shared) const;

  const protocol::TransferPlan& plan_;
  std::vector<Question> open_;
  std::map<std::string, bool> verdicts_;
};

}  // namespace roost::transfer

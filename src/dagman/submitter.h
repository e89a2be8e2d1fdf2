#pragma once

#include <optional>
#include <string>
#include <vector>

#include "dagman/diary.h"
#include "dagman/node_submit.h"

namespace roost::dagman {

/// Queues the nodes that a plan hands out, many in one request, and waits out a pool that refuses them.
class Submitter {
 public:
  Submitter(const dag::Options& options, const dag::Dag& dag, const QueuedJob& driver, Plan& plan,
            PoolLink& pool, Diary& diary, DebugLog& log);

  /// One request's worth. Returns whether the plan had any node.
  bool submit_some(Time now);
  /// When to call that again, after a refusal.
  std::optional<Time> next_attempt() const { return next_attempt_; }

 private:
  void gather(client::Bundle& bundle, std::vector<NodeIndex>& nodes);
  std::uint32_t add(NodeIndex node, client::Bundle& bundle);
  void recover(std::vector<NodeIndex> nodes, const std::string& trouble, bool is_passing);

  const dag::Dag& dag_;
  NodeSubmit nodes_;
  Plan& plan_;
  PoolLink& pool_;
  Diary& diary_;
  DebugLog& log_;
  /// It grows, so that the first jobs start while the rest are read.
  std::size_t bundle_size_;
  std::uint32_t refusals_ = 0, warnings_ = 0;
  std::optional<Time> next_attempt_;
  /// The end of a job cuts the pause short.
  std::int64_t completed_at_refusal_ = 0;
  std::string last_trouble_;
};

}  // namespace roost::dagman

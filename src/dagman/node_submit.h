#pragma once

#include <string>
#include <vector>

#include "client/bundle.h"
#include "dagman/plan.h"
#include "dagman/pool_link.h"

namespace roost::dagman {

/// Turns nodes into submissions, as `condor_submit` in each node's folder would with DAGMan's additions.
class NodeSubmit {
 public:
  NodeSubmit(const dag::Options& options, const dag::Dag& dag, const QueuedJob& driver);

  /// Reads the node's submit file or sub-DAG as it is now. Throws what is wrong with it.
  client::Bundle::Added add(NodeIndex node, const Plan& plan, client::Bundle& bundle) const;

 private:
  submit::Description describe(NodeIndex index, const Plan& plan) const;
  std::string prepare_subdag(const dag::Node& node, bool resumes) const;

  const dag::Options& options_;
  const dag::Dag& dag_;
  SetId driver_;
  std::string batch_name_, batch_id_;
  /// The lines that every node gets before its own, and after them.
  std::vector<std::string> defaults_, overrides_;
};

}  // namespace roost::dagman

#pragma once

#include <cstdint>
#include <optional>
#include <queue>
#include <vector>

#include "dag/dag.h"

namespace roost::dagman {

using dag::NodeIndex;

/// The nodes whose jobs may be submitted, by priority, and the seats that MAXJOBS gives each category.
/// No call takes longer for the nodes that a full category holds back.
class Line {
 public:
  explicit Line(const dag::Dag& dag);

  /// Among nodes of its priority it goes last, or else first.
  void add(NodeIndex node, bool goes_first);
  /// The best node for which there is a seat, which it takes.
  std::optional<NodeIndex> take();
  /// For a node that had its seat under an earlier driver.
  void seat(NodeIndex node);
  void unseat(NodeIndex node);

  std::uint32_t seated() const { return seated_; }

 private:
  struct Place {
    int priority;
    std::int64_t seniority;
    NodeIndex node;
    auto operator<=>(const Place&) const = default;
  };
  struct Category {
    std::uint32_t seated = 0;
    /// Those that came to the head of the line while it was full.
    std::priority_queue<Place> set_aside;
  };

  const dag::Dag& dag_;
  std::priority_queue<Place> places_;
  std::vector<Category> categories_;
  std::int64_t arrivals_ = 0;
  std::uint32_t seated_ = 0;
};

}  // namespace roost::dagman

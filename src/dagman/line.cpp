#include "dagman/line.h"

namespace roost::dagman {

Line::Line(const dag::Dag& dag) : dag_{dag}, categories_(dag.categories.size()) {}

void Line::add(NodeIndex node, bool goes_first) {
  ++arrivals_;
  places_.push({dag_.nodes[node].priority, goes_first ? arrivals_ : -arrivals_, node});
}

std::optional<NodeIndex> Line::take() {
  while (!places_.empty()) {
    const Place best = places_.top();
    places_.pop();
    const std::optional<std::uint32_t> category = dag_.nodes[best.node].category;
    const std::optional<std::uint32_t> seats = category ? dag_.categories[*category].max_jobs : std::nullopt;
    if (!seats || categories_[*category].seated < *seats) {
      seat(best.node);
      return best.node;
    }
    categories_[*category].set_aside.push(best);
  }
  return std::nullopt;
}

void Line::seat(NodeIndex node) {
  ++seated_;
  if (const auto category = dag_.nodes[node].category) ++categories_[*category].seated;
}

void Line::unseat(NodeIndex node) {
  --seated_;
  const std::optional<std::uint32_t> index = dag_.nodes[node].category;
  if (!index) return;
  Category& category = categories_[*index];
  --category.seated;
  if (category.set_aside.empty()) return;
  places_.push(category.set_aside.top());
  category.set_aside.pop();
}

}  // namespace roost::dagman

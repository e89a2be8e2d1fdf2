#include "controller/nodes.h"

namespace roost::controller {

Nodes::Nodes(const protocol::Drains& drains) {
  for (const protocol::Drain& each : drains.drains()) drain(each);
}

void Nodes::meet(const protocol::Node& node) {
  Known& known = known_[node.name()];
  known.description = node;
  known.is_connected = true;
}

Nodes::Known* Nodes::find(const std::string& name) {
  const auto found = known_.find(name);
  return found == known_.end() ? nullptr : &found->second;
}

const protocol::Node& Nodes::description_of(const std::string& name) const {
  const auto found = known_.find(name);
  return found == known_.end() ? protocol::Node::default_instance() : found->second.description;
}

std::vector<protocol::Node> Nodes::those_that_take_jobs(bool whether) const {
  std::vector<protocol::Node> nodes;
  for (const auto& [name, node] : known_) {
    if ((node.is_connected && !hindrance_of(node.description)) == whether) nodes.push_back(node.description);
  }
  return nodes;
}

std::optional<protocol::Obstacle> Nodes::hindrance() const {
  for (const auto& [name, node] : known_) {
    if (auto found = hindrance_of(node.description); found && node.is_connected) return found;
  }
  return std::nullopt;
}

std::optional<protocol::Obstacle> Nodes::hindrance_of(const protocol::Node& node) const {
  const protocol::Drain* drained = drain_of(node.name());
  if (drained == nullptr && node.trouble().empty()) return std::nullopt;
  protocol::Obstacle obstacle;
  obstacle.set_kind(drained != nullptr ? protocol::Obstacle::DRAINING : protocol::Obstacle::TROUBLE);
  obstacle.set_subject(drained != nullptr ? drained->reason() : node.trouble());
  return obstacle;
}

const protocol::Drain* Nodes::drain_of(const std::string& name) const {
  const auto found = drains_.find(name);
  return found == drains_.end() ? nullptr : &found->second;
}

protocol::Drains Nodes::drains() const {
  protocol::Drains all;
  for (const auto& [name, each] : drains_) *all.add_drains() = each;
  return all;
}

}  // namespace roost::controller

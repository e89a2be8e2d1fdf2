#include "controller/nodes.h"

#include <algorithm>

#include <fmt/core.h>

namespace roost::controller {
namespace {

using namespace std::chrono_literals;
using protocol::Obstacle;

constexpr std::uint32_t failures_to_set_aside = 3, most_doublings = 5;
constexpr Duration first_pause = 4s;

std::string lasting_part(protocol::Node node) {
  node.clear_load_average();
  node.clear_trouble();
  return node.SerializeAsString();
}

Obstacle obstacle(Obstacle::Kind kind, const std::string& subject) {
  Obstacle made;
  made.set_kind(kind);
  made.set_subject(subject);
  return made;
}

}  // namespace

Nodes::Nodes(const protocol::Policy& policy, const protocol::Drains& drains)
    : list_{policy}, notes_{drains.notes().begin(), drains.notes().end()} {
  for (const protocol::Drain& each : drains.drains()) drain(each);
}

void Nodes::configure(const protocol::Policy& policy) {
  list_ = ads::NodeList{policy};
  for (auto& [name, known] : known_) {
    known.own_description.set_load_average(known.description.load_average());
    known.own_description.set_trouble(known.description.trouble());
    known.description = list_.applied_to(known.own_description);
  }
}

bool Nodes::describe(protocol::Node node) {
  if (!known_.contains(node.name())) inherit_marks(node.name());
  Known& known = known_[node.name()];
  const bool differs = lasting_part(known.own_description) != lasting_part(node);
  known.has_changed |= differs;
  known.description = list_.applied_to(node);
  known.own_description = std::move(node);
  return differs;
}

/// Before it joined, it went by the name on its line, which may be the short one or the full one.
void Nodes::inherit_marks(const std::string& name) {
  const protocol::ListedNode* line = list_.find(name);
  if (line == nullptr || known_.contains(line->name())) return;
  if (auto note = notes_.extract(line->name())) notes_.emplace(name, std::move(note.mapped()));
  if (auto drained = drains_.extract(line->name())) {
    drained.mapped().set_node(name);
    drain(drained.mapped());
  }
}

void Nodes::remove(const std::string& name) {
  std::erase_if(set_aside_until_, [&](const auto& entry) { return entry.second == name; });
  drains_.erase(name);
  notes_.erase(name);
  known_.erase(name);
}

Nodes::Known* Nodes::find(const std::string& name) {
  const auto found = known_.find(name);
  return found == known_.end() ? nullptr : &found->second;
}

const protocol::Node& Nodes::description_of(const std::string& name) const {
  const auto found = known_.find(name);
  return found == known_.end() ? protocol::Node::default_instance() : found->second.description;
}

std::optional<Obstacle> Nodes::hindrance_of(const std::string& name) const {
  const auto found = known_.find(name);
  if (found == known_.end() || !found->second.is_connected) return obstacle(Obstacle::NODE_AWAY, name);
  if (found->second.is_closing) return obstacle(Obstacle::DRAINING, "the allocation is being given back");
  if (const protocol::Drain* drained = drain_of(name)) return obstacle(Obstacle::DRAINING, drained->reason());
  if (const std::string& trouble = found->second.trouble(); !trouble.empty())
    return obstacle(Obstacle::TROUBLE, trouble);
  // They have what no booking shows, and their jobs must not start beside them.
  if (!found->second.strays.empty())
    return obstacle(Obstacle::TROUBLE, "it is ending runs that the pool has given up");
  return std::nullopt;
}

bool Nodes::is_open(const std::string& name) const {
  return !hindrance_of(name) && !known_.at(name).has_changed;
}

void Nodes::note_new_scheduler() {
  for (auto& [name, node] : known_) node.has_changed = false;
}

bool Nodes::note_failed_start(const std::string& name, const std::string& why, Time now) {
  if (!known_.contains(name)) return false;  // It was removed while the rest of a gang was ending.
  Known& node = known_.at(name);
  // The starts that were under way when it was set aside tell nothing new.
  if (!node.set_aside_for.empty() || ++node.failed_starts_in_a_row < failures_to_set_aside) return false;
  const std::uint32_t doublings =
      std::min(node.failed_starts_in_a_row - failures_to_set_aside, most_doublings);
  node.set_aside_for = fmt::format("{} starts in a row have failed ({})", node.failed_starts_in_a_row, why);
  set_aside_until_.emplace(now + first_pause * (1 << doublings), name);
  return true;
}

std::optional<std::string> Nodes::take_rested(Time now) {
  const std::optional<Time> until = next_rested();
  if (!until || now < *until) return std::nullopt;
  std::string name = set_aside_until_.extract(set_aside_until_.begin()).value().second;
  known_.at(name).set_aside_for.clear();
  return name;
}

std::optional<Time> Nodes::next_rested() const {
  return set_aside_until_.empty() ? std::nullopt : std::optional{set_aside_until_.begin()->first};
}

void Nodes::set_back(Duration step) {
  for (const auto& [until, name] : std::exchange(set_aside_until_, {}))
    set_aside_until_.emplace(until - step, name);
}

const protocol::Drain* Nodes::drain_of(const std::string& name) const {
  const auto found = drains_.find(name);
  return found == drains_.end() ? nullptr : &found->second;
}

void Nodes::set_note(const std::string& name, const std::string& note) {
  notes_.erase(name);
  if (!note.empty()) {
    notes_[name] = note;
  } else if (const auto drained = drains_.find(name); drained != drains_.end()) {
    drained->second.clear_reason();
  }
}

bool Nodes::is_expected(const std::string& name) const {
  const protocol::ListedNode* line = list_.find(name);
  return known_.contains(name) || (line != nullptr && line->name() == name);
}

protocol::Drains Nodes::drains() const {
  protocol::Drains all;
  all.mutable_notes()->insert(notes_.begin(), notes_.end());
  for (const auto& [name, each] : drains_) *all.add_drains() = each;
  return all;
}

}  // namespace roost::controller

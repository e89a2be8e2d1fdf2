#include "ads/node_list.h"

#include <fnmatch.h>

#include <algorithm>
#include <set>

#include "ads/slot_ads.h"
#include "classad/evaluate.h"
#include "model/hosts.h"
#include "text/strings.h"

namespace roost::ads {
namespace {

using protocol::Card;

std::string key_of(std::string_view name) { return text::lower(short_host_name(name)); }

protocol::Resource& resource_in(Resources& resources, const std::string& name) {
  for (protocol::Resource& resource : resources) {
    if (text::equal_ignoring_case(resource.name(), name)) return resource;
  }
  protocol::Resource& added = *resources.Add();
  added.set_name(name);
  return added;
}

/// For a node of one slot, which has all that the node has.
void set_resource(protocol::Node& node, const std::string& name, std::int64_t amount,
                  const std::vector<std::string>& ids = {}) {
  for (Resources* resources : {node.mutable_resources(), node.mutable_slots(0)->mutable_resources()}) {
    protocol::Resource& resource = resource_in(*resources, name);
    resource.set_amount(amount);
    resource.mutable_ids()->Assign(ids.begin(), ids.end());
  }
}

void set_cpus(protocol::Node& node, std::int64_t cpus) {
  set_resource(node, "Cpus", cpus);
  if (node.pinning() != protocol::Node::TURNED_OFF)
    node.set_pinning(cpus > node.cores_size() ? protocol::Node::OVERSUBSCRIBED : protocol::Node::PINNED);
}

/// The slices of one card count as one.
std::vector<Card> first_cards(const protocol::Node& node, std::size_t count) {
  std::vector<Card> cards;
  std::set<std::string> boards;
  for (const Card& card : node.cards()) {
    const std::string board =
        card.uuid().starts_with("MIG-") ? "MIG " + std::to_string(card.index()) : card.id();
    if (boards.size() < count) boards.insert(board);
    if (boards.contains(board)) cards.push_back(card);
  }
  return cards;
}

void set_gpus(protocol::Node& node, std::size_t count) {
  std::vector<Card> cards = first_cards(node, count);
  std::vector<std::string> ids;
  std::ranges::transform(cards, std::back_inserter(ids), &Card::id);
  // A count is believed only where no driver knows better. A job on a card that is not there would fail.
  for (std::size_t index = 0; ids.size() < count && node.hardware().gpus() == 0; ++index) {
    const std::string id = std::to_string(index);
    if (std::ranges::count(ids, id) + std::ranges::count(ids, "CUDA" + id) > 0) continue;
    cards.emplace_back().set_id(ids.emplace_back(id));
  }
  node.mutable_cards()->Assign(cards.begin(), cards.end());
  set_resource(node, "GPUs", std::ssize(ids), ids);
}

/// Where the node has named the units, there are no more than it has names for.
void set_own_resource(protocol::Node& node, const protocol::Resource& listed) {
  const protocol::Resource& own = resource_in(*node.mutable_resources(), listed.name());
  const std::int64_t named = std::min<std::int64_t>(own.ids_size(), listed.amount());
  const std::vector<std::string> ids{own.ids().begin(), own.ids().begin() + named};
  set_resource(node, listed.name(), own.ids().empty() ? listed.amount() : named, ids);
}

/// The text of the attribute, which the node's own STARTD_ATTRS may have given.
std::string declared_properties(const protocol::Node& node) {
  std::string declared;
  for (const protocol::Attribute& attribute : node.attributes()) {
    if (!text::equal_ignoring_case(attribute.name(), node_properties)) continue;
    const classad::Value value = classad::evaluate(classad::parse(attribute.expression()));
    declared = value.is_string() ? *value.as_string() : "";
  }
  return declared;
}

void apply(const protocol::ListedNode& line, protocol::Node& node) {
  // How a node of several slots is divided, only its own settings can say.
  if (node.slots_size() == 1) {
    if (line.has_cpus()) set_cpus(node, line.cpus());
    if (line.has_gpus()) set_gpus(node, line.gpus());
    for (const protocol::Resource& resource : line.resources()) set_own_resource(node, resource);
  }
  if (line.properties().empty()) return;
  const classad::Value all = text::join(line.properties(), ",") + ',' + declared_properties(node);
  protocol::Attribute& attribute = *node.add_attributes();
  attribute.set_name(node_properties);
  attribute.set_expression(classad::unparse(all));
}

bool is_named_by(const std::string& pattern, const std::string& node) {
  return ::fnmatch(pattern.c_str(), node.c_str(), FNM_CASEFOLD) == 0 ||
         ::fnmatch(pattern.c_str(), std::string{short_host_name(node)}.c_str(), FNM_CASEFOLD) == 0;
}

}  // namespace

NodeList::NodeList(const protocol::Policy& policy) {
  for (const protocol::ListedNode& line : policy.listed_nodes()) lines_.emplace(key_of(line.name()), line);
}

const protocol::ListedNode* NodeList::find(std::string_view name) const {
  const auto [first, end] = lines_.equal_range(key_of(name));
  const auto found =
      std::find_if(first, end, [&](const auto& entry) { return is_same_host(entry.second.name(), name); });
  return found == end ? nullptr : &found->second;
}

protocol::Node NodeList::applied_to(protocol::Node node) const {
  // One that has joined and not yet described itself has nothing, whatever its line says.
  const protocol::ListedNode* line = node.resources().empty() ? nullptr : find(node.name());
  if (line != nullptr) apply(*line, node);
  return node;
}

protocol::Node expected_node(const protocol::ListedNode& line) {
  protocol::Node node;
  node.set_name(line.name());
  *node.add_slots() = whole_slot(node);
  set_cpus(node, 1);
  apply(line, node);
  return node;
}

std::vector<std::string> properties_of(const protocol::Node& node) {
  const std::string declared = declared_properties(node);
  std::vector<std::string_view> names = text::split(declared);
  if (amount_of(node.resources(), "GPUs") > 0) names.push_back(gpu_property);
  std::vector<std::string> properties;
  std::set<std::string_view, text::LessIgnoringCase> seen;
  for (const std::string_view name : names) {
    if (seen.insert(name).second) properties.emplace_back(name);
  }
  return properties;
}

bool has_property(const std::vector<std::string>& properties, std::string_view wanted) {
  return std::ranges::any_of(
      properties, [&](const std::string& each) { return text::equal_ignoring_case(each, wanted); });
}

bool is_in_queue(const protocol::Node& node, const protocol::Queue& queue) {
  const auto names_it = [&](const std::string& pattern) { return is_named_by(pattern, node.name()); };
  if (!queue.nodes().empty() && std::ranges::none_of(queue.nodes(), names_it)) return false;
  if (queue.properties().empty()) return true;
  const std::vector<std::string> properties = properties_of(node);
  return std::ranges::all_of(queue.properties(), [&](std::string_view wanted) {
    return wanted.starts_with('!') ? !has_property(properties, wanted.substr(1))
                                   : has_property(properties, wanted);
  });
}

}  // namespace roost::ads

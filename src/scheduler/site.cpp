#include "scheduler/site.h"

#include <algorithm>
#include <span>

#include "ads/card_ads.h"
#include "ads/node_list.h"
#include "text/strings.h"

namespace roost::scheduler {
namespace {

const google::protobuf::RepeatedPtrField<std::string>& card_ids(const ads::Resources& resources) {
  const protocol::Resource* cards = ads::find_resource(resources, "GPUs");
  return (cards == nullptr ? protocol::Resource::default_instance() : *cards).ids();
}

std::vector<Site::Card> cards_of(const protocol::Node& node) {
  std::vector<Site::Card> cards;
  for (const std::string& id : card_ids(node.resources())) {
    const auto described = std::ranges::find(node.cards(), id, &protocol::Card::id);
    protocol::Card card = described == node.cards().end() ? protocol::Card{} : *described;
    card.set_id(id);
    cards.push_back({card, std::make_shared<classad::Ad>(ads::card_ad(card))});
  }
  return cards;
}

}  // namespace

std::optional<std::size_t> Site::Node::find_card(std::string_view id) const {
  const auto found =
      std::ranges::find_if(cards, [&](const Card& card) { return card.description.id() == id; });
  if (found == cards.end()) return std::nullopt;
  return found - cards.begin();
}

void add(Amounts& sum, const Amounts& amounts, std::int64_t times) {
  for (std::size_t resource = 0; resource < sum.size(); ++resource)
    sum[resource] += amounts[resource] * times;
}

Site::Site(protocol::Policy policy, std::vector<protocol::Node> nodes, Circumstances circumstances)
    : policy_{std::move(policy)}, circumstances_{std::move(circumstances)} {
  std::ranges::stable_sort(nodes, {}, [](const protocol::Node& node) {
    return std::pair{node.has_tenancy(), std::string_view{node.name()}};
  });
  std::set<std::string_view> expressions_seen;
  for (const auto* some : {&nodes, &circumstances_.resting_nodes}) {
    for (const protocol::Node& node : *some) note_names(node, expressions_seen);
  }
  total_.resize(resources_.size());
  bool has_lab = !nodes.empty() && !nodes.front().has_tenancy();
  for (const protocol::Node& node : circumstances_.resting_nodes) {
    if (node.has_tenancy()) continue;
    has_lab = true;
    add(total_, amounts(node.resources()));
  }
  nodes_.reserve(nodes.size());
  for (protocol::Node& node : nodes) add_node(std::move(node));
  is_front_end_ = has_lab && total_[cpus] == 0;
  ads_.resize(slots_.size());

  for (const protocol::Queue& description : policy_.queues()) {
    Queue& queue = queues_.emplace_back(Queue{description});
    // A queue's list divides up the lab, and cannot name nodes that are yet to come.
    for (const Node& node : nodes_)
      queue.has_node.push_back(node.description.has_tenancy() ||
                               ads::is_in_queue(node.description, description));
  }
  if (!policy_.pre_job_rank().empty())
    note_references(pre_job_rank_.emplace(classad::parse(policy_.pre_job_rank())));
  if (!policy_.post_job_rank().empty())
    note_references(post_job_rank_.emplace(classad::parse(policy_.post_job_rank())));
}

/// Those of its resources, and those that its expressions read. Most nodes have the same expressions.
void Site::note_names(const protocol::Node& node, std::set<std::string_view>& expressions_seen) {
  for (const protocol::Resource& resource : node.resources()) {
    if (!find_resource(resource.name())) resources_.push_back(resource.name());
  }
  const auto note = [&](const auto& described) {
    for (const protocol::Attribute& attribute : described.attributes()) {
      if (expressions_seen.insert(attribute.expression()).second)
        note_references(classad::parse(attribute.expression()));
    }
  };
  note(node);
  for (const protocol::Slot& slot : node.slots()) note(slot);
}

void Site::add_node(protocol::Node description) {
  Node node{
      .total = amounts(description.resources()), .first_slot = slots_.size(), .cards = cards_of(description)};
  for (const protocol::Slot& slot : description.slots()) {
    slots_.push_back({nodes_.size(), slot, amounts(slot.resources())});
    for (const std::string& id : card_ids(slot.resources())) {
      if (const auto card = node.find_card(id)) slots_.back().cards.push_back(*card);
    }
  }
  if (!description.has_tenancy()) {
    for (const Card& card : node.cards)
      largest_card_mib_ = std::max(largest_card_mib_, card.description.memory_mib());
    outsider_grace_ = std::max(outsider_grace_, Duration{description.outsider_grace_ms()});
    add(total_, node.total);
    ++lab_nodes_;
    lab_slots_ = slots_.size();
  }
  node.end_slot = slots_.size();
  node.description = std::move(description);
  nodes_.push_back(std::move(node));
}

void Site::note_references(const classad::Expr& expr) {
  classad::References references = classad::references(expr);
  reads_clock_ |= references.reads_clock;
  for (auto& [scope, name] : references.attributes) {
    if (scope != classad::Reference::Scope::my && std::ranges::count(job_attributes_, name) == 0) {
      job_attributes_.push_back(std::move(name));
    }
  }
}

bool Site::is_away(const std::string& node) const {
  const auto hindrance = circumstances_.hindrances.find(node);
  if (hindrance != circumstances_.hindrances.end())
    return hindrance->second.kind() == protocol::Obstacle::NODE_AWAY;
  return std::ranges::count(circumstances_.resting_nodes, node, &protocol::Node::name) > 0;
}

const Site& Site::whole_pool() const {
  if (circumstances_.resting_nodes.empty()) return *this;
  if (whole_pool_) return *whole_pool_;
  std::vector<protocol::Node> all = circumstances_.resting_nodes;
  for (const Node& node : nodes_) all.push_back(node.description);
  whole_pool_ = std::make_shared<Site>(policy_, std::move(all), Circumstances{.is_shared = is_shared()});
  return *whole_pool_;
}

const std::shared_ptr<const classad::Ad>& Site::ad_of(std::size_t slot) const {
  if (!ads_[slot]) {
    ads_[slot] =
        std::make_shared<classad::Ad>(ads::idle_slot_ad(node_of(slot).description, slots_[slot].description));
  }
  return ads_[slot];
}

std::optional<std::size_t> Site::find_node(std::string_view name) const {
  const auto name_of = [](const Node& node) -> std::string_view { return node.description.name(); };
  const std::span all{nodes_};
  for (const std::span<const Node> sorted : {all.first(lab_nodes_), all.subspan(lab_nodes_)}) {
    const auto node = std::ranges::lower_bound(sorted, name, {}, name_of);
    if (node != sorted.end() && name_of(*node) == name) return &*node - all.data();
  }
  return std::nullopt;
}

std::optional<std::size_t> Site::find_prospect(std::string_view owner, std::string_view outlet) const {
  for (std::size_t node = lab_nodes_; node < nodes_.size(); ++node) {
    const protocol::Tenancy& tenancy = nodes_[node].description.tenancy();
    if (tenancy.allocation() == 0 && tenancy.owner() == owner && tenancy.outlet() == outlet) return node;
  }
  return std::nullopt;
}

std::optional<std::size_t> Site::find_slot(std::size_t node, std::uint32_t id) const {
  for (std::size_t slot = nodes_[node].first_slot; slot < nodes_[node].end_slot; ++slot) {
    if (slots_[slot].description.id() == id) return slot;
  }
  return std::nullopt;
}

const Site::Queue* Site::find_queue(std::string_view name) const {
  for (const Queue& queue : queues_) {
    if (text::equal_ignoring_case(queue.description.name(), name)) return &queue;
  }
  return nullptr;
}

std::optional<std::size_t> Site::find_resource(std::string_view name) const {
  for (std::size_t resource = 0; resource < resources_.size(); ++resource) {
    if (text::equal_ignoring_case(resources_[resource], name)) return resource;
  }
  return std::nullopt;
}

Amounts Site::amounts(const ads::Resources& resources) const {
  Amounts amounts(resources_.size());
  for (const protocol::Resource& resource : resources) {
    if (const auto index = find_resource(resource.name())) amounts[*index] = resource.amount();
  }
  return amounts;
}

double Site::dominant_share(const Amounts& amounts, double cards) const {
  double largest = total_[gpus] > 0 ? cards / static_cast<double>(total_[gpus]) : 0;
  for (const std::size_t resource : {cpus, memory}) {
    if (total_[resource] == 0) continue;
    largest =
        std::max(largest, static_cast<double>(amounts[resource]) / static_cast<double>(total_[resource]));
  }
  return largest;
}

}  // namespace roost::scheduler

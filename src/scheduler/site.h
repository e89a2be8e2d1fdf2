#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <ranges>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "ads/slot_ads.h"
#include "classad/ad.h"
#include "model/time.h"
#include "protocol/explanation.pb.h"
#include "protocol/policy.pb.h"

namespace roost::scheduler {

/// An amount for each resource of the site, in the site's order. These four always come first.
using Amounts = std::vector<std::int64_t>;
inline constexpr std::size_t cpus = 0, memory = 1, disk = 2, gpus = 3;

void add(Amounts& sum, const Amounts& amounts, std::int64_t times = 1);

/// What bears on a pool's scheduling besides its policy and the nodes that take jobs.
struct Circumstances {
  /// Drained or away. Users' shares are still of the whole pool.
  std::vector<protocol::Node> resting_nodes;
  /// Whether there is more than one user to think of.
  bool is_shared = false;
  /// Why nodes rest, by their names. Explanations tell of these.
  std::map<std::string, protocol::Obstacle> hindrances;
  /// Since when the reservation has lacked a node, or other nodes' changes would make it wait for ever.
  std::optional<Time> node_awaited_since;
};

/// Consecutive slots of one node, by their places in the site.
struct Slots {
  std::size_t node = 0, first = 0, past_last = 0;

  auto begin() const { return std::views::iota(first, past_last).begin(); }
  auto end() const { return std::views::iota(first, past_last).end(); }
  std::size_t size() const { return past_last - first; }
  bool contains(std::size_t slot) const { return slot >= first && slot < past_last; }
};

/// The nodes and the policy, in the form that matching reads. It never changes: a new node makes a new site.
/// The lab's own nodes come first. The rest have a tenancy: they are allocations on other clusters, or
/// prospects of such, and count towards no total.
class Site {
 public:
  struct Card {
    protocol::Card description;
    std::shared_ptr<const classad::Ad> ad;
  };
  struct Node {
    protocol::Node description;
    Amounts total;
    std::size_t first_slot, end_slot;
    /// None if its GPUs are only counted.
    std::vector<Card> cards;

    std::optional<std::size_t> find_card(std::string_view id) const;
  };
  struct Slot {
    std::size_t node;
    protocol::Slot description;
    Amounts total;
    /// Their places among the node's.
    std::vector<std::size_t> cards;
  };
  struct Queue {
    protocol::Queue description;
    std::vector<bool> has_node;
  };

  Site(protocol::Policy policy, std::vector<protocol::Node> nodes, Circumstances circumstances = {});

  const protocol::Policy& policy() const { return policy_; }
  bool is_shared() const { return circumstances_.is_shared; }
  const Circumstances& circumstances() const { return circumstances_; }
  /// Whether it rests, and only for want of contact.
  bool is_away(const std::string& node) const;
  /// As it would be if no node rested. Needs must be read anew for it.
  const Site& whole_pool() const;
  /// False until some node has reported.
  bool knows_its_size() const { return total_[cpus] > 0; }
  const std::vector<Node>& nodes() const { return nodes_; }
  const std::vector<Slot>& slots() const { return slots_; }
  /// How many of the nodes and of the slots are the lab's own.
  std::size_t lab_nodes() const { return lab_nodes_; }
  std::size_t lab_slots() const { return lab_slots_; }
  /// Null for a slot of the lab's.
  const protocol::Tenancy* tenancy_of(std::size_t slot) const {
    return slot < lab_slots_ ? nullptr : &node_of(slot).description.tenancy();
  }
  bool is_prospect(std::size_t slot) const {
    return slot >= lab_slots_ && tenancy_of(slot)->allocation() == 0;
  }
  bool has_outlets() const { return lab_nodes_ < nodes_.size(); }
  /// Whether the lab has declared no CPUs, so that every job may overflow.
  bool is_front_end() const { return is_front_end_; }
  const Node& node_of(std::size_t slot) const { return nodes_[slots_[slot].node]; }
  Slots slots_of(std::size_t node) const { return {node, nodes_[node].first_slot, nodes_[node].end_slot}; }
  Slots only(std::size_t slot) const { return {slots_[slot].node, slot, slot + 1}; }
  /// While it is idle.
  const std::shared_ptr<const classad::Ad>& ad_of(std::size_t slot) const;
  std::optional<std::size_t> find_node(std::string_view name) const;
  std::optional<std::size_t> find_prospect(std::string_view owner, std::string_view outlet) const;
  std::optional<std::size_t> find_slot(std::size_t node, std::uint32_t id) const;
  /// Null if there is none. Letter case does not count, here or for resources.
  const Queue* find_queue(std::string_view name) const;

  const std::vector<std::string>& resources() const { return resources_; }
  std::optional<std::size_t> find_resource(std::string_view name) const;
  Amounts amounts(const ads::Resources& resources) const;
  const Amounts& total() const { return total_; }
  /// The largest share of the pool's cores, memory or GPUs that these are. GPUs are given apart, since they
  /// come in fractions.
  double dominant_share(const Amounts& amounts, double cards) const;
  /// 0 if no card's is known.
  std::int64_t largest_card_mib() const { return largest_card_mib_; }
  Duration outsider_grace() const { return outsider_grace_; }

  const std::optional<classad::Expr>& pre_job_rank() const { return pre_job_rank_; }
  const std::optional<classad::Expr>& post_job_rank() const { return post_job_rank_; }
  /// The attributes of a job that the slots' and the policy's expressions name.
  const std::vector<std::string>& job_attributes() const { return job_attributes_; }
  bool reads_clock() const { return reads_clock_; }

 private:
  void note_names(const protocol::Node& node, std::set<std::string_view>& expressions_seen);
  void add_node(protocol::Node description);
  void note_references(const classad::Expr& expr);

  protocol::Policy policy_;
  Circumstances circumstances_;
  std::vector<std::string> resources_{"Cpus", "Memory", "Disk", "GPUs"};
  Amounts total_;
  std::vector<Node> nodes_;
  std::vector<Slot> slots_;
  std::size_t lab_nodes_ = 0, lab_slots_ = 0;
  bool is_front_end_ = false;
  std::vector<Queue> queues_;
  std::optional<classad::Expr> pre_job_rank_, post_job_rank_;
  std::vector<std::string> job_attributes_;
  bool reads_clock_ = false;
  std::int64_t largest_card_mib_ = 0;
  Duration outsider_grace_{};
  /// These are made when they are first asked for, so that a node's coming or going costs little.
  mutable std::vector<std::shared_ptr<const classad::Ad>> ads_;
  mutable std::shared_ptr<const Site> whole_pool_;
};

}  // namespace roost::scheduler

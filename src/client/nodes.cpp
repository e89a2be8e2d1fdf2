#include "client/nodes.h"

#include <algorithm>
#include <array>
#include <stdexcept>

#include <fmt/core.h>

#include "model/hosts.h"
#include "os/exists.h"
#include "text/nearest.h"
#include "text/printable.h"
#include "text/quantities.h"
#include "text/strings.h"

namespace roost::client {
namespace {

constexpr std::int64_t least_skew_ms = 2000;
constexpr std::size_t most_names = 5;

}  // namespace

std::string format_span(Duration span) {
  return text::format_duration(std::chrono::round<std::chrono::seconds>(std::max(span, Duration{})));
}

NodeState state_of(const NodeStatus& node) {
  if (node.standing().is_dead()) return NodeState::dead;
  if (!is_in_contact(node)) return NodeState::away;
  if (!node.node().trouble().empty()) return NodeState::set_aside;
  if (!node.has_drain()) return NodeState::up;
  return node.runs().empty() && node.slotless_runs() == 0 ? NodeState::drained : NodeState::draining;
}

std::string_view name_of(NodeState state) {
  constexpr auto names =
      std::to_array<std::string_view>({"up", "draining", "drained", "set-aside", "away", "dead"});
  return names.at(static_cast<std::size_t>(state));
}

bool is_cluster(const protocol::PoolInfo& pool) { return !std::ranges::all_of(pool.nodes(), is_controller); }

bool may_be_cluster(const Home& home) { return os::exists(home.pipes_socket()); }

const NodeStatus* find_node(const protocol::PoolInfo& pool, std::string_view name) {
  const auto found =
      std::ranges::find_if(pool.nodes(), [&](const NodeStatus& each) { return each.node().name() == name; });
  return found == pool.nodes().end() ? nullptr : &*found;
}

const std::string& name_of_this_node(const protocol::PoolInfo& pool) {
  return pool.users_host().empty() ? pool.host() : pool.users_host();
}

std::string no_such_node(const protocol::PoolInfo& pool, std::string_view name) {
  std::vector<std::string_view> known;
  std::optional<std::string_view> meant;
  for (const NodeStatus& each : pool.nodes()) {
    known.emplace_back(each.node().name());
    if (text::equal_ignoring_case(short_host_name(known.back()), short_host_name(name))) meant = known.back();
  }
  if (!meant) meant = text::nearest(name, known);
  return text::printable(fmt::format("the pool has no machine '{}'{}", name,
                                     meant ? fmt::format("; did you mean `{}`?", *meant) : ""));
}

void require_nodes(const protocol::PoolInfo& pool, std::span<const std::string_view> names) {
  for (const std::string_view name : names) {
    if (find_node(pool, name) == nullptr)
      throw std::runtime_error{no_such_node(pool, name) + "\n`roost nodes` lists them."};
  }
}

Duration own_skew(const protocol::PoolInfo& pool) {
  const NodeStatus* here = find_node(pool, name_of_this_node(pool));
  return Duration{here == nullptr ? 0 : here->standing().contact().skew_ms()};
}

bool is_skewed(const NodeStatus& node) {
  const std::int64_t skew_ms = node.standing().contact().skew_ms();
  return skew_ms >= least_skew_ms || skew_ms <= -least_skew_ms;
}

std::string skew_phrase(const NodeStatus& node) {
  const Duration skew{node.standing().contact().skew_ms()};
  return fmt::format("{} {}", format_span(std::chrono::abs(skew)), skew.count() < 0 ? "behind" : "ahead");
}

std::string absence_phrase(const NodeStatus& node, Time now) {
  const protocol::PoolInfo::Standing& standing = node.standing();
  if (standing.is_dead()) return "declared dead, until it makes contact again";
  std::string phrase = standing.contact().at() != 0
                           ? "out of contact for " + format_span(now - from_millis(standing.contact().at()))
                       : standing.is_awaited() ? "out of contact since the restore"
                                               : "out of contact since the controller started";
  if (standing.leases_end_at() != 0 && !node.node().has_tenancy())
    phrase += "; the first of its leases ends in " + format_span(from_millis(standing.leases_end_at()) - now);
  return phrase;
}

std::string list_of_names(std::span<const std::string> names) {
  if (names.size() < 2) return text::printable(text::join(names, ""));
  const std::size_t shown = std::min(names.size(), most_names) - 1;
  const std::string rest =
      names.size() > most_names ? fmt::format("{} more", names.size() - shown) : names.back();
  return text::printable(fmt::format("{} and {}", text::join(names.first(shown), ", "), rest));
}

}  // namespace roost::client

#include "controller/members.h"

#include <algorithm>

#include <fmt/core.h>

#include "controller/refusal.h"
#include "controller/shorten.h"
#include "protocol/token.h"
#include "text/printable.h"
#include "text/quantities.h"
#include "text/strings.h"

namespace roost::controller {
namespace {

using protocol::Invitation;

constexpr std::size_t most_members = 10'000;
/// So that users' allocations cannot keep the lab's own machines out.
constexpr std::size_t places_kept_from_allocations = 1000;
/// Spent ones are kept up to this number, so that a latecomer is told what became of theirs.
constexpr int most_invitations = 1000;
constexpr std::chrono::days longest_invitation{366};
/// A certificate has room for no longer a name.
constexpr std::size_t longest_name = 64, longest_key = 64;
constexpr std::string_view ask_for_another = "`roost invite` on the controller makes a new one";

bool is_open(const Invitation& invitation, Time now) {
  return invitation.nodes_left() > 0 && now < from_millis(invitation.expires_at());
}

void require_key(const protocol::Enrol& request) {
  if (request.key().empty() || request.key().size() > longest_key) throw Refusal{"the node has shown no key"};
}

void require_open(const Invitation* invitation, Time now) {
  if (invitation == nullptr)
    throw Refusal{fmt::format("the pool knows no such invitation. {}", ask_for_another)};
  if (is_open(*invitation, now)) return;
  if (invitation->nodes_left() == 0) {
    throw Refusal{fmt::format("the invitation is used up: as many nodes as it was for have joined. {}",
                              ask_for_another)};
  }
  const auto age = std::chrono::ceil<std::chrono::seconds>(now - from_millis(invitation->expires_at()));
  throw Refusal{
      fmt::format("the invitation expired {} ago. {}", text::format_duration(age), ask_for_another)};
}

bool is_node_name(std::string_view name) {
  const auto is_alphanumeric = [](char c) { return text::is_letter(c) || text::is_digit(c); };
  const auto is_allowed = [&](char c) { return is_alphanumeric(c) || c == '.' || c == '-' || c == '_'; };
  return !name.empty() && name.size() <= longest_name && is_alphanumeric(name.front()) &&
         std::ranges::all_of(name, is_allowed);
}

std::string shown(const std::string& name) { return text::printable(shorten(name, longest_name)); }

}  // namespace

Members::Members(std::vector<protocol::Member> members, protocol::Invitations invitations)
    : invitations_{std::move(invitations)} {
  for (protocol::Member& member : members) {
    if (member.is_awaited()) awaited_.insert(member.name());
    members_[member.name()].Swap(&member);
  }
}

const protocol::Member* Members::find(const std::string& name) const {
  const auto found = members_.find(name);
  return found == members_.end() ? nullptr : &found->second;
}

Invitation* Members::find_invitation(const std::string& secret) {
  for (Invitation& invitation : *invitations_.mutable_invitations()) {
    if (protocol::is_same_secret(invitation.secret(), secret)) return &invitation;
  }
  return nullptr;
}

Time Members::invite(const protocol::Invite& request, Time now) {
  if (request.secret().size() != protocol::Token::part_size)
    throw Refusal{fmt::format("an invitation's secret must have {} bytes", protocol::Token::part_size)};
  if (request.nodes() == 0 || request.nodes() > most_members)
    throw Refusal{fmt::format("an invitation is for 1 to {} nodes", most_members)};
  const Duration lifetime{request.lifetime_ms()};
  if (lifetime <= Duration{} || lifetime > longest_invitation)
    throw Refusal{fmt::format("an invitation must expire within {} days", longest_invitation.count())};
  if (const Invitation* repeated = find_invitation(request.secret()))
    return from_millis(repeated->expires_at());

  auto& all = *invitations_.mutable_invitations();
  if (all.size() >= most_invitations) {
    const auto spent = std::ranges::find_if(all, [&](const Invitation& each) { return !is_open(each, now); });
    if (spent == all.end()) {
      throw Refusal{fmt::format("{} invitations are open, which is the limit. One can be for many nodes.",
                                most_invitations)};
    }
    all.erase(spent);
  }
  Invitation& invitation = *all.Add();
  invitation.set_secret(request.secret());
  invitation.set_expires_at(to_millis(now + lifetime));
  invitation.set_nodes_left(request.nodes());
  invitation.set_may_submit(request.may_submit());
  have_invitations_changed_ = true;
  return now + lifetime;
}

bool Members::enrol(const protocol::Enrol& request, const Pool& pool, Time now) {
  require_key(request);
  const protocol::Member* earlier = find(request.name());
  const bool is_member = earlier != nullptr && earlier->key() == request.key();
  Invitation* invitation = find_invitation(request.secret());
  const bool changes_role = is_member && earlier->allocation() == 0 && invitation != nullptr &&
                            is_open(*invitation, now) && invitation->may_submit() != earlier->may_submit();
  if (is_member && !changes_role) return false;
  if (request.secret().empty()) {
    throw Refusal{fmt::format("{} is no member of this pool, so it needs an invitation. {}",
                              shown(request.name()), ask_for_another)};
  }
  // First, so that a stranger learns nothing about the pool.
  require_open(invitation, now);
  if (!is_member) check_newcomer(request, pool);

  invitation->set_nodes_left(invitation->nodes_left() - 1);
  have_invitations_changed_ = true;
  protocol::Member& member = edit(request.name());
  member.set_name(request.name());
  member.set_key(request.key());
  member.set_may_submit(invitation->may_submit());
  member.set_joined_at(to_millis(now));
  return true;
}

void Members::enrol_allocation(const protocol::Enrol& request, std::uint64_t allocation, const Pool& pool,
                               Time now) {
  require_key(request);
  protocol::Enrol nameless = request;
  nameless.clear_user();  // The controller knows whose it is.
  check_newcomer(nameless, pool);
  if (members_.size() + places_kept_from_allocations >= most_members)
    throw Refusal{"the pool has no room for another allocation"};
  protocol::Member& member = edit(request.name());
  member.set_name(request.name());
  member.set_key(request.key());
  member.set_allocation(allocation);
  member.set_joined_at(to_millis(now));
}

void Members::check_newcomer(const protocol::Enrol& request, const Pool& pool) const {
  const std::string& name = request.name();
  if (!is_node_name(name)) {
    throw Refusal{
        fmt::format("'{}' is no valid name for a node, which has up to {} letters, digits, dots, hyphens and "
                    "underscores, and begins with a letter or a digit. Set NODE_NAME in its roost.conf",
                    shown(name), longest_name)};
  }
  if (!request.user().empty() && pool.owner.empty()) {
    throw Refusal{
        fmt::format("this pool is shared, and a personal pool of {}'s cannot run other users' jobs. Install "
                    "roost for all users on the node, and run `sudo roost join` there",
                    shown(request.user()))};
  }
  if (!request.user().empty() && request.user() != pool.owner) {
    throw Refusal{fmt::format("this is {0}'s personal pool, and the node is {1}'s. Run `roost join` as {0}",
                              pool.owner, shown(request.user()))};
  }
  // ClassAds compare names without regard to case.
  if (text::equal_ignoring_case(name, pool.host)) {
    throw Refusal{
        fmt::format("the name {} is taken by the controller. Set NODE_NAME in the node's roost.conf", name)};
  }
  for (const auto& [other, member] : members_) {
    // A restore leaves the former controller as a member without a key.
    if (!text::equal_ignoring_case(name, other) || (name == other && member.key().empty())) continue;
    throw Refusal{
        fmt::format("the name {0} is taken by another node. Set NODE_NAME in this one's roost.conf, or run "
                    "`roost nodes remove {0}` on the controller",
                    other)};
  }
  if (members_.size() >= most_members)
    throw Refusal{fmt::format("the pool has {} nodes, which is the limit", most_members)};
}

protocol::Member& Members::edit(const std::string& name) {
  changed_.insert(name);
  return members_[name];
}

void Members::describe(const protocol::Node& node) {
  protocol::Node& stored = *edit(node.name()).mutable_description() = node;
  stored.clear_trouble();
}

void Members::set_dead(const std::string& name, bool whether) {
  if (members_.at(name).is_dead() != whether) edit(name).set_is_dead(whether);
}

bool Members::stop_awaiting(const std::string& name) {
  if (awaited_.erase(name) == 0) return false;
  edit(name).clear_is_awaited();
  return true;
}

void Members::remove(const std::string& name) {
  changed_.insert(name);
  awaited_.erase(name);
  members_.erase(name);
}

void Members::take_changes(store::Changes& changes) {
  for (const std::string& name : std::exchange(changed_, {})) {
    if (const protocol::Member* member = find(name)) {
      changes.members.push_back(*member);
    } else {
      changes.removed_members.push_back(name);
    }
  }
  if (std::exchange(have_invitations_changed_, false)) changes.invitations = invitations_;
}

}  // namespace roost::controller

#include "overflow/fleet.h"

#include <algorithm>

#include <fmt/core.h>

#include "overflow/rules.h"
#include "text/strings.h"

namespace roost::overflow {
namespace {

using protocol::Allocation;
using protocol::ChangeOutlet;
using protocol::Outlet;

/// Of one user's. Those that are removed take a while to go.
constexpr std::size_t most_outlets = 16, most_with_removed = 64;
constexpr std::size_t tag_length = 10, longest_key = 64;

/// One that is removed is listed until its allocations and files have gone, but not while it is only watched.
bool is_listed(const Flotilla& flotilla, Time now) {
  return flotilla.outlet().state() != Outlet::REMOVED || flotilla.live() > 0 ||
         (!flotilla.is_done() && from_millis(flotilla.outlet().watched_until()) <= now);
}

}  // namespace

Fleet::Fleet(Surroundings surroundings, protocol::Overflow stored, AllocationId next_allocation, Time now)
    : logbook_{std::move(surroundings), next_allocation}, stored_next_allocation_{next_allocation} {
  for (const Outlet& outlet : stored.outlets()) flotillas_.try_emplace(outlet.tag(), logbook_, outlet);
  for (Allocation& allocation : *stored.mutable_allocations()) {
    Flotilla& flotilla = flotillas_.at(allocation.tag());
    flotilla.recover(std::move(allocation), now);
  }
}

Flotilla* Fleet::with_tag(const std::string& tag) {
  const auto found = flotillas_.find(tag);
  return found == flotillas_.end() ? nullptr : &found->second;
}

Flotilla* Fleet::holder_of(AllocationId id) {
  const Allocation* found = allocation(id);
  return found == nullptr ? nullptr : with_tag(found->tag());
}

const Allocation* Fleet::allocation(AllocationId id) const {
  if (id == 0) return nullptr;
  for (const auto& [tag, flotilla] : flotillas_) {
    if (const auto found = flotilla.allocations().find(id); found != flotilla.allocations().end())
      return &found->second.stored;
  }
  return nullptr;
}

AllocationId Fleet::id_for(const std::string& node) const {
  const Allocation* found =
      allocation(text::to_number<AllocationId>(node.substr(node.rfind('-') + 1)).value_or(0));
  return found != nullptr && found->node() == node ? found->id() : 0;
}

std::optional<std::string> Fleet::change(const std::string& owner, const ChangeOutlet& request, Time now) {
  if (!ChangeOutlet::Verb_IsValid(request.verb()) || request.key().size() > longest_key)
    return "the running daemon does not know what is asked of the outlet";
  const std::string& name = request.outlet().name();
  Flotilla* current = nullptr;
  std::vector<Flotilla*> leaving;
  for (auto& [tag, flotilla] : flotillas_) {
    const Outlet& outlet = flotilla.outlet();
    if (outlet.owner() != owner || outlet.name() != name) continue;
    if (!request.key().empty() && outlet.key() == request.key()) return std::nullopt;
    if (outlet.state() != Outlet::REMOVED) {
      current = &flotilla;
    } else if (is_listed(flotilla, now)) {
      leaving.push_back(&flotilla);
    }
  }
  if (request.verb() == ChangeOutlet::ADD) {
    if (current == nullptr) return add(owner, request, now);
    return fmt::format(
        "you already have an outlet called {0}. To change it, first run `roost overflow remove {0}`", name);
  }
  if (request.verb() == ChangeOutlet::REMOVE && (current != nullptr || !leaving.empty())) {
    if (current != nullptr) leaving.push_back(current);
    for (Flotilla* flotilla : leaving) flotilla->remove(request, now);
    return std::nullopt;
  }
  if (current == nullptr) {
    if (!leaving.empty()) return fmt::format("the outlet {} has been removed", name);
    return fmt::format("{} has no outlet called '{}'. `roost overflow list` shows them",
                       as_remark(owner, 100), as_remark(name, 100));
  }
  request.verb() == ChangeOutlet::PAUSE ? current->pause() : current->resume();
  return std::nullopt;
}

std::optional<std::string> Fleet::add(const std::string& owner, const ChangeOutlet& request, Time now) {
  if (auto objection = protocol::objection_to(request.outlet())) return objection;
  std::size_t kept = 0, with_removed = 0, allocations = request.outlet().most_allocations();
  for (const auto& [tag, flotilla] : flotillas_) {
    if (flotilla.outlet().owner() != owner) continue;
    const bool is_removed = flotilla.outlet().state() == Outlet::REMOVED;
    ++with_removed;
    kept += is_removed ? 0 : 1;
    allocations += is_removed ? flotilla.live() : flotilla.outlet().most_allocations();
  }
  if (kept >= most_outlets) return fmt::format("you have {} outlets, which is the limit", most_outlets);
  if (with_removed >= most_with_removed)
    return "too many of your removed outlets are still being cleared from their clusters. Try again in a few "
           "minutes";
  if (allocations > protocol::most_allocations)
    return fmt::format("the --max of all your outlets may come to {}, and this would make it {}",
                       protocol::most_allocations, allocations);

  Outlet outlet = chosen_part(request.outlet());
  outlet.set_owner(owner);
  outlet.set_tag(new_tag());
  outlet.set_key(request.key());
  outlet.set_added_at(to_millis(now));
  logbook_.changed_outlets.insert(outlet.tag());
  logbook_.news.have_prospects_changed = true;
  flotillas_.try_emplace(outlet.tag(), logbook_, outlet);
  return std::nullopt;
}

std::string Fleet::new_tag() const {
  constexpr std::string_view digits = "abcdefghijklmnopqrstuvwxyz234567";
  std::string tag = logbook_.surroundings.random_bytes(tag_length);
  for (char& byte : tag) byte = digits[static_cast<unsigned char>(byte) % digits.size()];
  return tag;
}

protocol::Overflow Fleet::list(Time now) const {
  protocol::Overflow all;
  for (const auto& [tag, flotilla] : flotillas_) {
    if (!is_listed(flotilla, now)) continue;
    Outlet& outlet = *all.add_outlets() = flotilla.outlet();
    outlet.clear_key();
    outlet.mutable_route()->clear_environment();
    for (const auto& [id, tracked] : flotilla.allocations()) {
      Allocation& allocation = *all.add_allocations() = tracked.stored;
      allocation.clear_secret();
      if (tracked.is_live() && allocation.started_at() != 0)
        *allocation.mutable_cost() = cost_until(allocation, now);
    }
  }
  std::sort(all.mutable_outlets()->pointer_begin(), all.mutable_outlets()->pointer_end(),
            [](const Outlet* one, const Outlet* other) {
              return std::forward_as_tuple(one->owner(), one->name(), one->added_at()) <
                     std::forward_as_tuple(other->owner(), other->name(), other->added_at());
            });
  std::sort(all.mutable_allocations()->pointer_begin(), all.mutable_allocations()->pointer_end(),
            [](const Allocation* one, const Allocation* other) { return one->id() < other->id(); });
  return all;
}

std::vector<protocol::Charge> Fleet::live_charges(Time now) const {
  std::vector<protocol::Charge> charges;
  for (const auto& [tag, flotilla] : flotillas_) {
    for (const auto& [id, tracked] : flotilla.allocations()) {
      if (tracked.is_live() && tracked.stored.started_at() != 0)
        charges.push_back(charge_until(tracked.stored, now));
    }
  }
  return charges;
}

void Fleet::set_back(Duration step) {
  for (auto& [tag, flotilla] : flotillas_) {
    if (!flotilla.is_done()) flotilla.set_back(step);
  }
}

std::optional<Time> Fleet::advance(Time now) {
  std::optional<Time> next;
  for (auto& [tag, flotilla] : flotillas_) {
    if (!flotilla.is_done()) next = sooner(next, flotilla.advance(now));
  }
  return next;
}

void Fleet::forget_those_done() {
  for (const auto& [tag, flotilla] : flotillas_) {
    if (!flotilla.is_done()) continue;
    logbook_.changed_outlets.insert(tag);
    for (const auto& [id, allocation] : flotilla.allocations()) logbook_.changed_allocations.insert(id);
  }
  std::erase_if(flotillas_, [](const auto& entry) { return entry.second.is_done(); });
}

void Fleet::take_changes(store::FleetChanges& changes) {
  forget_those_done();
  for (const std::string& tag : std::exchange(logbook_.changed_outlets, {})) {
    const Flotilla* flotilla = with_tag(tag);
    flotilla != nullptr ? changes.outlets.push_back(flotilla->outlet())
                        : changes.removed_outlets.push_back(tag);
  }
  for (const AllocationId id : std::exchange(logbook_.changed_allocations, {})) {
    const Allocation* found = allocation(id);
    found != nullptr ? changes.allocations.push_back(*found) : changes.removed_allocations.push_back(id);
  }
  if (stored_next_allocation_ != logbook_.next_allocation)
    changes.next_allocation = stored_next_allocation_ = logbook_.next_allocation;
}

}  // namespace roost::overflow

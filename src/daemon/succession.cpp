#include "daemon/succession.h"

#include <algorithm>

#include <fmt/core.h>

#include "controller/effects.h"
#include "daemon/log_links.h"
#include "overflow/rules.h"
#include "protocol/phases.h"
#include "protocol/token.h"

namespace roost::daemon {
namespace {

using namespace std::chrono_literals;

constexpr SetId skipped_sets = 5000, round_sets = 1000;
constexpr Duration time_to_follow = 30 * 24h;

/// A node takes two runs with one id for the same. Since the leap grows with the time, faster than a pool
/// starts runs, it also clears the ids that an earlier restore of this backup gave out.
std::uint64_t runs_to_skip(Duration age) {
  constexpr std::uint64_t least = 100'000'000, per_millisecond = 10;
  return least + per_millisecond * std::max(age, Duration{}).count();
}

/// The clusters may have allocations that the backup knows nothing of. They are looked for, and no new one
/// gets the number of any of them. As with invitations, a secret may have been used since.
void distrust_fleet(const store::Recovered& pool, Duration age, Time now, store::FleetChanges& changes) {
  constexpr std::uint64_t least_skipped = 100'000;
  if (pool.overflow.outlets().empty()) return;
  changes.next_allocation = pool.next_allocation + least_skipped + std::max(age, Duration{}).count() / 10;
  for (const protocol::Outlet& outlet : pool.overflow.outlets())
    changes.outlets.emplace_back(outlet).set_watched_until(to_millis(now + overflow::watch_for_latecomers));
  for (const protocol::Allocation& allocation : pool.overflow.allocations()) {
    if (allocation.secret().empty()) continue;
    protocol::Allocation& unjoined = changes.allocations.emplace_back(allocation);
    unjoined.clear_secret();
    unjoined.set_state(protocol::Allocation::RELEASING);
    unjoined.set_remark("the pool was restored from a backup");
  }
}

std::size_t runs_on(const store::Recovered& pool, const std::string& node) {
  const auto is_there = [&](const protocol::Run& run) { return run.node() == node; };
  return std::ranges::count_if(pool.queue, [&](const protocol::Stretch& jobs) {
    const protocol::JobRecord& record = jobs.record();
    return protocol::has_live_run(record) &&
           (is_there(record.run()) || std::ranges::any_of(record.mates(), is_there));
  });
}

bool has_cpus(const protocol::Node& node) {
  return std::ranges::any_of(node.resources(), [](const protocol::Resource& resource) {
    return resource.name() == "Cpus" && resource.amount() > 0;
  });
}

protocol::Invitation invitation_for(const protocol::Join& departure, Time now) {
  protocol::Invitation invitation;
  invitation.set_secret(protocol::parse_token(departure.token()).value().secret);
  invitation.set_expires_at(to_millis(now + time_to_follow));
  invitation.set_nodes_left(1);
  invitation.set_may_submit(true);
  return invitation;
}

/// What the old controller's machine is to the new one, if anything: a member without a key, which it can
/// enrol into.
std::optional<protocol::Member> old_host_as_member(const store::Recovered& pool, const Belongings& old,
                                                   Time now) {
  const std::string& name = old.node.name();
  protocol::Member member;
  member.set_name(name);
  member.set_joined_at(to_millis(now));
  *member.mutable_description() = old.node;
  member.set_may_submit(old.departure.has_value());
  member.set_is_awaited(!old.departure && has_cpus(old.node) && !pool.queue.empty());
  const bool has_files_there =
      member.may_submit() &&
      std::ranges::any_of(pool.sets, [&](const store::Set& set) { return set.info.host() == name; });
  if (!member.is_awaited() && !has_files_there && runs_on(pool, name) == 0) return std::nullopt;
  return member;
}

std::string advice_on(const protocol::Member& old_host) {
  if (old_host.may_submit()) {
    return fmt::format(
        "{0} becomes a node by itself. Jobs that run there, or were submitted there, wait for that.\n"
        "If it is gone for good: roost nodes remove {0}\n",
        old_host.name());
  }
  return fmt::format(
      "{0}, the old controller, may still be running jobs, so {1} wait for word of it.\n"
      "If nothing runs there: roost nodes dead {0}\n",
      old_host.name(), old_host.is_awaited() ? "the jobs in the backup" : "those jobs");
}

}  // namespace

std::string take_over(store::Store& store, const Belongings& old, const std::string& host, bool is_same_place,
                      Time now) {
  store::Recovered pool = store.recover();
  store::Changes changes{.counters = pool.counters};
  changes.counters->next_run += runs_to_skip(now - from_millis(old.taken_at));
  if (!old.departure)
    changes.counters->next_set = (pool.counters.next_set + skipped_sets) / round_sets * round_sets + 1;

  // Even after a move: nothing says that this backup has not been restored before.
  for (protocol::Member& member : pool.members) {
    member.set_is_awaited(!member.is_dead() && !pool.queue.empty());
    if (member.name() == host) {
      changes.removed_members.push_back(host);
    } else {
      changes.members.push_back(std::move(member));
    }
  }

  distrust_fleet(pool, now - from_millis(old.taken_at), now, changes.fleet);

  // The backup may hold invitations that have been used up since.
  changes.invitations.emplace();
  std::optional<protocol::Member> old_host =
      is_same_place ? std::nullopt : old_host_as_member(pool, old, now);
  if (old.departure && !is_same_place)
    *changes.invitations->add_invitations() = invitation_for(*old.departure, now);
  if (old_host && old_host->name() == host) {
    old_host->set_name(host + "-old");
    old_host->mutable_description()->set_name(old_host->name());
    old_host->set_may_submit(false);
    store.move_to(old_host->name());
  }
  if (old_host) changes.members.push_back(*old_host);
  store.commit(changes);
  is_same_place ? store.move_to(host) : store.set_host(host);

  const bool old_host_writes_on = old.departure && !is_same_place && old.node.name() != host;
  store.rename_log_writers([&](const std::string& writer) {
    const auto [node, user] = LogWriter::parse(writer);
    if (node.empty() && old_host_writes_on && old_host) return controller::log_writer(old_host->name(), user);
    return node == host ? user : writer;
  });
  return old_host ? advice_on(*old_host) : std::string{};
}

}  // namespace roost::daemon

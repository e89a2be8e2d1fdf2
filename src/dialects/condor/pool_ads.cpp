#include "dialects/condor/pool_ads.h"

#include <algorithm>
#include <map>
#include <span>

#include <fmt/core.h>

#include "ads/slot_ads.h"
#include "client/nodes.h"
#include "dialects/condor/batches.h"
#include "dialects/condor/flags.h"
#include "dialects/condor/terms.h"
#include "protocol/phases.h"

namespace roost::condor {
namespace {

using classad::Ad;

/// Sets lists such as `ChildCpus = { 2,1 }`.
void show_children(Ad& parent, const protocol::Node& node, const std::vector<Ad>& children) {
  std::vector<std::string> names{"Name", "State", "Activity", "RemoteOwner", "RemoteUser"};
  for (const protocol::Resource& resource : node.resources()) names.push_back(resource.name());
  for (const std::string& name : names) {
    std::vector<classad::Value> values;
    values.reserve(children.size());
    for (const Ad& child : children) values.push_back(classad::evaluate(name, context_of(child)));
    parent.set("Child" + name, classad::Value{std::move(values)});
  }
  parent.set("NumDynamicSlots", static_cast<std::int64_t>(children.size()));
}

/// The cores that the run has kept busy, on average.
double load_of(const protocol::Run& run) {
  const launch::Usage& usage = run.state().usage();
  const std::int64_t elapsed_ms = std::max<std::int64_t>(listing_time() * 1000 - run.started_at(), 1000);
  return static_cast<double>(usage.user_cpu_ms() + usage.system_cpu_ms()) / static_cast<double>(elapsed_ms);
}

/// After a change of layout, jobs of other slots may hold what is now this one's.
void limit_to(ads::Resources& free, const ads::Resources& free_on_node) {
  for (protocol::Resource& resource : free) {
    const protocol::Resource& there = *ads::find_resource(free_on_node, resource.name());
    resource.set_amount(std::min(resource.amount(), there.amount()));
    auto& ids = *resource.mutable_ids();
    if (ids.empty()) continue;
    const auto is_held = [&](const std::string& id) { return std::ranges::count(there.ids(), id) == 0; };
    ids.erase(std::remove_if(ids.begin(), ids.end(), is_held), ids.end());
    resource.set_amount(std::min<std::int64_t>(resource.amount(), ids.size()));
  }
}

/// As in HTCondor: jobs are retiring, and the slots without one are drained once the last has gone.
void show_standstill(Ad& slot, const protocol::PoolInfo::NodeStatus& status, const protocol::PoolInfo& pool) {
  const std::string& trouble = pool.trouble().empty() ? status.node().trouble() : pool.trouble();
  const bool is_unclaimed = string_of("State", context_of(slot)) == "Unclaimed";
  if (!trouble.empty()) {
    slot.set("RoostTrouble", trouble);
    if (is_unclaimed) slot.set("State", "Owner");
  }
  if (!status.has_drain()) return;
  slot.set("Draining", true);
  slot.set("DrainReason", status.drain().reason().empty() ? "by command" : status.drain().reason());
  slot.set("LastDrainStartTime", status.drain().since() / 1000);
  if (!is_unclaimed && string_of("Activity", context_of(slot)) != "Busy") return;
  slot.set("Activity", status.runs().empty() ? "Idle" : "Retiring");
  slot.set("EnteredCurrentActivity", status.drain().since() / 1000);
  if (!is_unclaimed) return;
  slot.set("State", "Drained");
  slot.set("EnteredCurrentState", status.drain().since() / 1000);
}

using Sets = std::map<SetId, protocol::SetInfo>;

Sets running_sets(client::Pool& daemon, const protocol::PoolInfo& pool) {
  Sets sets;
  protocol::ListSets request;
  for (const auto& status : pool.nodes()) {
    for (const protocol::Stretch& job : status.runs()) {
      if (sets.try_emplace(job.set()).second) request.add_ids(job.set());
    }
  }
  if (sets.empty()) return sets;
  const protocol::Sets found = daemon.list_sets(request);
  for (const protocol::SetInfo& set : found.sets()) sets[set.id()] = set;
  return sets;
}

/// The user is the job's own `User`, so that scripts can join the two listings.
void show_submit_host(Ad& slot, const protocol::SetInfo& set) {
  if (set.host().empty()) return;
  slot.set("ClientMachine", set.host());
  for (const char* name : {"RemoteOwner", "RemoteUser"})
    slot.set(name, fmt::format("{}@{}", set.owner(), set.host()));
}

/// Each slot, followed by those cut from it; and last the runs whose slot a new layout took away.
void add_slots(std::vector<Ad>& slots, const protocol::PoolInfo::NodeStatus& status,
               const protocol::PoolInfo& pool, const Sets& sets) {
  const protocol::Node& node = status.node();
  const ads::Resources free_on_node = ads::free_resources(status);
  std::multimap<std::uint32_t, const protocol::Stretch*> jobs_by_slot;
  for (const protocol::Stretch& job : status.runs()) {
    if (job.record().run().slot() != 0) jobs_by_slot.emplace(job.record().run().slot(), &job);
  }
  const auto claimed_ad = [&](const protocol::Stretch& job) {
    const protocol::SetInfo& set = sets.at(job.set());
    Ad ad = ads::claimed_slot_ad(node, job, set.owner());
    show_submit_host(ad, set);
    show_standstill(ad, status, pool);
    ad.set("LoadAvg", load_of(job.record().run()));
    return ad;
  };
  for (const protocol::Slot& slot : node.slots()) {
    std::vector<Ad> claimed;
    ads::Resources free = slot.resources();
    for (auto [job, end] = jobs_by_slot.equal_range(slot.id()); job != end; job = jobs_by_slot.erase(job)) {
      claimed.push_back(claimed_ad(*job->second));
      ads::subtract(free, job->second->record().run().booked());
    }
    if (slot.is_partitionable() || claimed.empty()) {
      limit_to(free, free_on_node);
      ads::show_resources(slots.emplace_back(ads::idle_slot_ad(node, slot)), free);
      show_standstill(slots.back(), status, pool);
    }
    if (slot.is_partitionable()) show_children(slots.back(), node, claimed);
    std::ranges::move(claimed, std::back_inserter(slots));
  }
  for (const auto& [id, job] : jobs_by_slot) slots.push_back(claimed_ad(*job));
}

void show_contact(Ad& slot, const client::NodeStatus& status) {
  slot.set("MyCurrentTime", listing_time());
  const std::int64_t heard =
      client::is_controller(status) ? listing_time() : status.standing().contact().at() / 1000;
  if (heard != 0) slot.set("LastHeardFrom", heard);
  if (!client::is_in_contact(status)) slot.set("Absent", true);
}

Ad daemon_ad(const char* type, const std::string& name, const protocol::PoolInfo& pool) {
  Ad ad;
  ad.set("MyType", type);
  ad.set("Name", name);
  ad.set("Machine", pool.host());
  ad.set("MyCurrentTime", listing_time());
  const std::string version = version_text();
  ad.set("CondorVersion", version.substr(0, version.find('\n')));
  return ad;
}

}  // namespace

std::vector<Ad> slot_ads(client::Pool& daemon, const protocol::PoolInfo& pool, Presence wanted) {
  const Sets sets = running_sets(daemon, pool);
  std::vector<Ad> slots;
  for (const auto& status : pool.nodes()) {
    if (client::is_in_contact(status) != (wanted == Presence::present)) continue;
    const std::size_t first = slots.size();
    add_slots(slots, status, pool, sets);
    for (Ad& slot : std::span{slots}.subspan(first)) show_contact(slot, status);
  }
  return slots;
}

Ad scheduler_ad(const protocol::PoolInfo& pool) {
  const Totals totals = Totals::of_queue(pool.counts());
  Ad ad = daemon_ad("Scheduler", pool.host(), pool);
  ad.set("TotalJobAds", totals.jobs());
  ad.set("TotalRunningJobs", totals.running);
  ad.set("TotalIdleJobs", totals.idle);
  ad.set("TotalHeldJobs", totals.held);
  ad.set("TotalRemovedJobs", totals.removed);
  return ad;
}

std::vector<Ad> submitter_ads(client::Pool& daemon, const protocol::PoolInfo& pool) {
  std::map<std::string, protocol::Counts> by_owner;
  const protocol::Sets queued = daemon.queued_sets();
  for (const protocol::SetInfo& set : queued.sets()) protocol::add(by_owner[set.owner()], set.counts());
  std::vector<Ad> submitters;
  submitters.reserve(by_owner.size());
  for (const auto& [owner, counts] : by_owner) {
    const Totals totals = Totals::of_queue(counts);
    Ad& ad = submitters.emplace_back(daemon_ad("Submitter", fmt::format("{}@{}", owner, pool.host()), pool));
    ad.set("ScheddName", pool.host());
    ad.set("RunningJobs", totals.running);
    ad.set("IdleJobs", totals.idle);
    ad.set("HeldJobs", totals.held);
  }
  return submitters;
}

}  // namespace roost::condor

#include "ads/slot_ads.h"

#include <algorithm>
#include <memory>

#include <fmt/core.h>

#include "ads/card_ads.h"
#include "ads/node_list.h"
#include "model/ids.h"
#include "model/version.h"
#include "text/strings.h"

namespace roost::ads {
namespace {

using classad::Ad;

/// What a slot has in common with those that are cut from it.
Ad base_ad(const protocol::Node& node, const protocol::Slot& slot) {
  Ad ad;
  ad.set("MyType", "Machine");
  ad.set("Machine", node.name());
  ad.set("FileSystemDomain", node.name());
  ad.set("UidDomain", node.name());
  ad.set("Arch", node.arch());
  ad.set("OpSys", "LINUX");
  ad.set("CondorVersion", fmt::format("$CondorVersion: {} roost {} $", condor_version, version()));
  ad.set("HasFileTransfer", true);
  ad.set("HasJobDeferral", true);
  ad.set("DaemonStartTime", node.up_since() / 1000);
  ad.set("TotalLoadAvg", node.load_average());
  ad.set("LoadAvg", node.load_average());
  ad.set("SlotID", std::int64_t{slot.id()});
  ad.set("TotalSlots", node.slots_size());
  ad.set("Start", true);
  ad.set("Rank", 0.0);
  std::vector<std::string_view> names;
  for (const protocol::Resource& resource : node.resources()) {
    names.emplace_back(resource.name());
    ad.set(resource.name(), 0);
    ad.set("Total" + resource.name(), resource.amount());
    ad.set("TotalSlot" + resource.name(), amount_of(slot.resources(), resource.name()));
    if (!resource.ids().empty()) ad.set("Detected" + resource.name(), text::join(resource.ids(), ", "));
  }
  ad.set("MachineResources", text::join(names, " "));
  for (const auto* attributes : {&node.attributes(), &slot.attributes()}) {
    for (const protocol::Attribute& attribute : *attributes)
      ad.set(attribute.name(), classad::parse(attribute.expression()));
  }
  if (node.has_tenancy()) {
    ad.set("IsOverflow", true);
    ad.set("OverflowName", node.tenancy().outlet());
    ad.set("OverflowOwner", node.tenancy().owner());
    if (node.tenancy().ends_at() != 0) ad.set("OverflowEndTime", node.tenancy().ends_at() / 1000);
  }
  ad.set(node_properties, text::join(properties_of(node), ","));
  ad.set("Requirements", *ad.find("Start"));
  return ad;
}

void show_state(Ad& slot, const char* state, const char* activity, std::int64_t since_millis) {
  slot.set("State", state);
  slot.set("Activity", activity);
  slot.set("EnteredCurrentState", since_millis / 1000);
  slot.set("EnteredCurrentActivity", since_millis / 1000);
}

void show_contents(Ad& slot, const protocol::Node& node, const Resources& resources) {
  if (const protocol::Resource* gpus = find_resource(resources, "GPUs"))
    describe_cards(slot, node, gpus->ids());
  show_resources(slot, resources);
}

}  // namespace

const protocol::Resource* find_resource(const Resources& resources, std::string_view name) {
  for (const protocol::Resource& resource : resources) {
    if (text::equal_ignoring_case(resource.name(), name)) return &resource;
  }
  return nullptr;
}

std::int64_t amount_of(const Resources& resources, std::string_view name) {
  const protocol::Resource* resource = find_resource(resources, name);
  return resource == nullptr ? 0 : resource->amount();
}

void subtract(Resources& free, const Resources& booked) {
  for (protocol::Resource& resource : free) {
    const protocol::Resource* taken = find_resource(booked, resource.name());
    if (taken == nullptr) continue;
    auto& ids = *resource.mutable_ids();
    const auto is_taken = [&](const std::string& id) { return std::ranges::count(taken->ids(), id) > 0; };
    const auto gone = std::remove_if(ids.begin(), ids.end(), is_taken);
    const std::int64_t amount = taken->part() > 0 ? ids.end() - gone : taken->amount();
    ids.erase(gone, ids.end());
    resource.set_amount(std::max<std::int64_t>(resource.amount() - amount, 0));
  }
}

Resources free_resources(const protocol::PoolInfo::NodeStatus& status) {
  Resources free = status.node().resources();
  for (const protocol::Stretch& job : status.runs()) subtract(free, job.record().run().booked());
  return free;
}

protocol::Slot whole_slot(const protocol::Node& node) {
  protocol::Slot slot;
  slot.set_id(1);
  slot.set_is_partitionable(true);
  *slot.mutable_resources() = node.resources();
  return slot;
}

std::string slot_name(const protocol::Run& run) {
  if (run.slot() == 0) return run.node();
  return fmt::format("slot{}{}@{}", run.slot(), run.child() == 0 ? "" : fmt::format("_{}", run.child()),
                     run.node());
}

void show_resources(Ad& slot, const Resources& resources) {
  for (const protocol::Resource& resource : resources) {
    slot.set(resource.name(), resource.amount());
    if (resource.ids().empty()) {
      slot.erase("Assigned" + resource.name());
    } else {
      slot.set("Assigned" + resource.name(), text::join(resource.ids(), ","));
    }
    if (resource.name() == "GPUs" && (!resource.ids().empty() || slot.find("AvailableGPUs") != nullptr))
      offer_cards(slot, resource.ids());
  }
}

Ad idle_slot_ad(const protocol::Node& node, const protocol::Slot& slot) {
  Ad ad = base_ad(node, slot);
  ad.set("Name", fmt::format("slot{}@{}", slot.id(), node.name()));
  ad.set("SlotType", slot.is_partitionable() ? "Partitionable" : "Static");
  if (slot.is_partitionable()) ad.set("PartitionableSlot", true);
  show_state(ad, "Unclaimed", "Idle", node.up_since());
  show_contents(ad, node, slot.resources());
  return ad;
}

Ad claimed_slot_ad(const protocol::Node& node, const protocol::Stretch& job, std::string_view owner) {
  const protocol::JobRecord& record = job.record();
  // A new layout may have taken the slot away from under the run.
  const auto parent = std::ranges::find(node.slots(), record.run().slot(), &protocol::Slot::id);
  Ad slot = base_ad(node, parent == node.slots().end() ? protocol::Slot::default_instance() : *parent);
  slot.set("Name", slot_name(record.run()));
  slot.set("SlotType", record.run().child() == 0 ? "Static" : "Dynamic");
  if (record.run().child() != 0) slot.set("DynamicSlot", true);
  slot.set("JobId", to_string({job.set(), job.first()}));
  slot.set("JobStart", record.run().started_at() / 1000);
  slot.set("ClientMachine", node.name());
  for (const char* name : {"RemoteOwner", "RemoteUser"})
    slot.set(name, fmt::format("{}@{}", owner, node.name()));
  if (record.run().has_stop_order()) {
    show_state(slot, "Preempting", "Vacating", record.phase_since());
  } else {
    show_state(slot, "Claimed", record.phase() == protocol::SUSPENDED ? "Suspended" : "Busy",
               record.phase_since());
  }
  show_contents(slot, node, record.run().booked());
  for (const protocol::Resource& resource : node.resources()) {
    slot.set("TotalSlot" + resource.name(), amount_of(record.run().booked(), resource.name()));
  }
  return slot;
}

}  // namespace roost::ads

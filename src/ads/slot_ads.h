#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "classad/ad.h"
#include "protocol/client.pb.h"

namespace roost::ads {

using Resources = google::protobuf::RepeatedPtrField<protocol::Resource>;

/// Names are compared without case. Null if there is none.
const protocol::Resource* find_resource(const Resources& resources, std::string_view name);
std::int64_t amount_of(const Resources& resources, std::string_view name);

/// Takes a booking out of what is free. Amounts stop at 0: a machine may have shrunk under its jobs.
/// A card is not free from its first share on, and further shares of it take nothing more.
void subtract(Resources& free, const Resources& booked);
Resources free_resources(const protocol::PoolInfo::NodeStatus& status);

/// The layout of a node that has no other: one partitionable slot with everything.
protocol::Slot whole_slot(const protocol::Node& node);

/// slot1_3@host, slot2@host if it is static, or the bare host for a run that has no slot.
std::string slot_name(const protocol::Run& run);

/// Puts amounts in a slot's ad: `Cpus = 2`, `AssignedGPUs = "0,1"` where units have names, and AvailableGPUs.
void show_resources(classad::Ad& slot, const Resources& resources);

/// The slot with no job in it.
classad::Ad idle_slot_ad(const protocol::Node& node, const protocol::Slot& slot);

/// The static or dynamic slot of a running job.
classad::Ad claimed_slot_ad(const protocol::Node& node, const protocol::Stretch& job, std::string_view owner);

}  // namespace roost::ads

#pragma once

#include <optional>
#include <string_view>

#include "classad/ad.h"
#include "protocol/job.pb.h"

namespace roost::protocol {
class Outlet;
}

// Allocations on other clusters, as jobs and slots see them.
namespace roost::ads {

inline constexpr const char* want_overflow = "WantOverflow";
/// In seconds: the longest that the job has run before an allocation's time was up.
inline constexpr const char* outlasted_allocation = "OutlastedAllocation";

bool wants_overflow(const classad::Ad& job);

/// A node that stands for the allocations which the outlet could get. It is only asked about, and runs
/// nothing. Until there has been one, it has `arch`, and no end of what the request leaves to the cluster.
protocol::Node prospect_of(const protocol::Outlet& outlet, std::string_view arch);

inline bool is_prospect(const protocol::Node& node) {
  return node.has_tenancy() && node.tenancy().allocation() == 0;
}

/// Whether it is the prospect of an outlet that has had no allocation yet, so that its ad lacks much.
inline bool is_unseen(const protocol::Node& node) { return is_prospect(node) && node.up_since() == 0; }

/// Nothing unless this is a prospect's name.
std::optional<std::string_view> outlet_of_prospect(std::string_view name);

/// Whether an allocation of that outlet could have this name.
bool is_named_after(std::string_view node, std::string_view outlet);

}  // namespace roost::ads

#pragma once

#include "protocol/voyage.pb.h"

// The two errands on which roost-overflow visits a cluster. Neither throws: the answer says what went wrong.
namespace roost::engines {

/// For `roost overflow add`, in the environment and working folder of the person who typed it.
protocol::OutletCheck check_outlet(protocol::Outlet outlet);

/// For the controller. It ends within ten minutes.
protocol::VoyageReport make_voyage(const protocol::Voyage& voyage);

}  // namespace roost::engines

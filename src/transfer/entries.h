#pragma once

#include <string>

#include "transfer/listing.h"
#include "transfer/staging.h"
#include "transfer/wire.pb.h"

namespace roost::transfer {

wire::Entry to_entry(const std::string& name, const Item& item);

/// It has no source, as that is on another machine.
Item to_item(const wire::Entry& entry);

wire::Deliver::How to_wire(Ending::How how);
Ending::How from_wire(wire::Deliver::How how);

}  // namespace roost::transfer

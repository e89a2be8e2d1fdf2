#pragma once

#include "overview/rows.h"

namespace roost::overview {

Snapshot snapshot_of(const Scene& scene, Submissions& submissions);

}  // namespace roost::overview

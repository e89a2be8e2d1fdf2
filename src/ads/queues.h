#pragma once

#include <string>

#include "model/codes.h"
#include "protocol/policy.pb.h"

namespace roost::ads {

/// The queue of a job that names none. Empty for a DAG's driver, which must outlast its jobs.
inline std::string default_queue_for(Universe universe, const protocol::Policy& policy) {
  return universe == Universe::scheduler ? "" : policy.default_queue();
}

}  // namespace roost::ads

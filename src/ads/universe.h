#pragma once

#include "ads/values.h"
#include "model/codes.h"

namespace roost::ads {

inline Universe universe_of(const classad::Ad& job) {
  return static_cast<Universe>(integer_of(job, "JobUniverse").value_or(0));
}

/// Such a job runs on its submit host, and books nothing.
inline bool is_slotless(const classad::Ad& job) {
  const Universe universe = universe_of(job);
  return universe == Universe::local || universe == Universe::scheduler;
}

}  // namespace roost::ads

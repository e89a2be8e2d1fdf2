#pragma once

#include "protocol/overflow.pb.h"

namespace roost::protocol {

inline void add(Cost& total, const Cost& more) {
  total.set_allocations(total.allocations() + more.allocations());
  total.set_runs(total.runs() + more.runs());
  total.set_core_seconds(total.core_seconds() + more.core_seconds());
  total.set_busy_core_seconds(total.busy_core_seconds() + more.busy_core_seconds());
  total.set_gpu_seconds(total.gpu_seconds() + more.gpu_seconds());
  total.set_busy_gpu_seconds(total.busy_gpu_seconds() + more.busy_gpu_seconds());
}

}  // namespace roost::protocol

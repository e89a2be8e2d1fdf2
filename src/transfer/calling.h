#pragma once

#include <chrono>
#include <functional>

#include "os/file.h"
#include "protocol/worker.pb.h"
#include "transfer/line.h"

namespace roost::transfer {

/// How a run reaches the worker on its submit host.
struct Caller {
  /// Places a FILES call.
  static Caller of(const protocol::TransferPlan& plan);

  /// Calls until `talk` gets to its end, so that an outage of any length is waited out. After each failure,
  /// `can_do_without` may end the waiting. Throws std::system_error if the call is refused for good.
  void converse(const std::function<void(Line&)>& talk,
                const std::function<bool()>& can_do_without = {}) const;

  /// Throws call::Refused.
  std::function<os::File()> dial;
  /// The daemons cut a line whose far end has gone. This is for one that they have not noticed.
  std::chrono::milliseconds patience = std::chrono::minutes{2};
};

/// With this process's umask, which is the submitter's.
wire::Request new_request();

}  // namespace roost::transfer

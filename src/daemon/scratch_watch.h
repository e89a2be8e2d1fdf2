#pragma once

#include <cstdint>
#include <functional>
#include <string>

#include "daemon/configured.h"
#include "loop/loop.h"

namespace roost::daemon {

/// Unless DISK is set, jobs may book the space that was free when the settings were read. If the disk was
/// nearly full then, no job would ever fit, so this describes the node anew as space returns.
class ScratchWatch {
 public:
  ScratchWatch(Loop& loop, std::function<void(protocol::Node)> on_growth);

  void watch(const Configured& configured);
  void look();

 private:
  void look_later();

  std::function<void(protocol::Node)> on_growth_;
  std::function<protocol::Node()> describe_again_;
  std::string folder_;
  std::int64_t free_kib_ = 0;
  Timer timer_;
};

}  // namespace roost::daemon

#pragma once

#include <optional>
#include <string>

#include "loop/loop.h"

namespace roost::daemon {

/// Calls back once, when a file is deleted. Watches are scarce on a shared machine, and if there is none to
/// be had this does nothing.
class DeletionWatch {
 public:
  DeletionWatch(Loop& loop, std::string path, Callback on_deletion);

 private:
  void look(Descriptor& events);

  std::string path_;
  Callback on_deletion_;
  std::optional<Descriptor> events_;
};

}  // namespace roost::daemon

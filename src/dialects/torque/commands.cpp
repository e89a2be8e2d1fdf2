#include "dialects/torque/commands.h"

#include "dialects/torque/status_commands.h"

namespace roost::torque {

std::span<const posix::Program> programs() {
  static constexpr posix::Program all[] = {
      {"qmgr", qmgr},
      {"qselect", qselect},
      {"qstat", qstat},
  };
  return all;
}

}  // namespace roost::torque

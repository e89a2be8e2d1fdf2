#include "dialects/torque/commands.h"

#include "dialects/torque/pbsnodes.h"
#include "dialects/torque/status_commands.h"

namespace roost::torque {

std::span<const posix::Program> programs() {
  static constexpr posix::Program all[] = {
      {"pbsnodes", pbsnodes},
      {"qmgr", qmgr},
      {"qselect", qselect},
      {"qstat", qstat},
  };
  return all;
}

}  // namespace roost::torque

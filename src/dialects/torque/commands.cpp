#include "dialects/torque/commands.h"

#include "dialects/torque/job_commands.h"
#include "dialects/torque/pbsnodes.h"
#include "dialects/torque/status_commands.h"

namespace roost::torque {

std::span<const posix::Program> programs() {
  static constexpr posix::Program all[] = {
      {"pbsdsh", pbsdsh}, {"pbsnodes", pbsnodes}, {"qalter", qalter}, {"qdel", qdel}, {"qhold", qhold},
      {"qmgr", qmgr},     {"qmove", qmove},       {"qrerun", qrerun}, {"qrls", qrls}, {"qselect", qselect},
      {"qsig", qsig},     {"qstat", qstat},       {"qsub", qsub},
  };
  return all;
}

}  // namespace roost::torque

#include "dialects/torque/commands.h"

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

#include "dialects/gridengine/commands.h"

namespace roost::gridengine {

std::span<const posix::Program> programs() {
  static constexpr posix::Program all[] = {
      {"condor_qsub", condor_qsub},
      {"qacct", qacct},
      {"qalter", qalter},
      {"qconf", qconf},
      {"qdel", qdel},
      {"qhold", qhold},
      {"qhost", qhost},
      {"qlogin", qlogin},
      {"qmod", qmod},
      {"qrls", qrls},
      {"qrsh", qrsh},
      {"qselect", qselect},
      {"qstat", qstat},
      {"qsub", qsub},
  };
  return all;
}

}  // namespace roost::gridengine

#include "dialects/gridengine/commands.h"

#include "dialects/gridengine/reports.h"

namespace roost::gridengine {

std::span<const posix::Program> programs() {
  static constexpr posix::Program all[] = {
      {"qacct", qacct}, {"qconf", qconf}, {"qhost", qhost}, {"qselect", qselect}, {"qstat", qstat},
  };
  return all;
}

}  // namespace roost::gridengine

// One program for every command: the name that it is called by picks the dialect.
#include <malloc.h>

#include <cstdio>
#include <exception>
#include <string_view>
#include <vector>

#include "cli/run_cli.h"
#include "dialects/condor/commands.h"
#include "dialects/gridengine/commands.h"
#include "dialects/torque/commands.h"
#include "os/error.h"
#include "os/spawn.h"
#include "term/harmless.h"

namespace roost {
namespace {

posix::Command find_command(std::string_view name) {
  const posix::Command torques = posix::find_command(torque::programs(), name);
  const posix::Command grid_engines = posix::find_command(gridengine::programs(), name);
  if (grid_engines != nullptr && (torques == nullptr || posix::speaks_grid_engine())) return grid_engines;
  if (torques != nullptr) return torques;
  const condor::Command condors = condor::find_command(name);
  return condors != nullptr ? condors : cli::run;
}

}  // namespace
}  // namespace roost

int main(int argc, char** argv) {
  using namespace roost;
  if (argc == 0) return 1;
  ::mallopt(M_MXFAST, 0);  // To merge the fast bins takes a sixth of a listing of many sets.
  const std::string_view path = argv[0];
  const char* name = argv[0] + (path.rfind('/') + 1);
  try {
    os::fill_standard_descriptors();
    const std::vector<std::string_view> arguments{argv + 1, argv + argc};
    const int status = find_command(name)(arguments);
    if (std::fflush(stdout) != 0) os::throw_errno("write to standard output");
    return status;
  } catch (const std::exception& error) {
    std::fflush(stdout);
    std::fprintf(stderr, "%s: %s\n", name, term::harmless(error.what()).c_str());
    return 1;
  }
}

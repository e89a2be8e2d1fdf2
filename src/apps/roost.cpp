// One program for every command: the name that it is called by picks the dialect.
#include <cstdio>
#include <exception>
#include <string_view>
#include <vector>

#include "cli/run_cli.h"
#include "dialects/condor/commands.h"
#include "os/error.h"
#include "os/spawn.h"
#include "term/harmless.h"

int main(int argc, char** argv) {
  using namespace roost;
  if (argc == 0) return 1;
  const std::string_view path = argv[0];
  const char* name = argv[0] + (path.rfind('/') + 1);
  try {
    os::fill_standard_descriptors();
    const std::vector<std::string_view> arguments{argv + 1, argv + argc};
    const condor::Command command = condor::find_command(name);
    const int status = command != nullptr ? command(arguments) : cli::run(arguments);
    if (std::fflush(stdout) != 0) os::throw_errno("write to standard output");
    return status;
  } catch (const std::exception& error) {
    std::fflush(stdout);
    std::fprintf(stderr, "%s: %s\n", name, term::harmless(error.what()).c_str());
    return 1;
  }
}

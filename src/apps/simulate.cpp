// What `roost simulate` hands over to. As a program of its own, it adds nothing to other commands' start.
#include "simulator/simulate.h"

#include <cstdio>
#include <exception>
#include <string_view>
#include <vector>

#include "cli/commands.h"
#include "cli/help.h"

int main(int argc, char** argv) {
  using namespace roost;
  if (argc == 0) return 1;
  try {
    const std::vector<std::string_view> words{argv + 1, argv + argc};
    const cli::Arguments arguments{cli::simulate_command, words};
    if (!arguments.wants_help()) return simulator::simulate(arguments);
    cli::print_help(cli::simulate_command);
    return 0;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "roost: %s\n", error.what());
    return 1;
  }
}

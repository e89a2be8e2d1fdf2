// What `roost simulate` hands over to. As a program of its own, it adds nothing to other commands' start.
#include "simulator/simulate.h"

#include "cli/commands.h"
#include "cli/run_cli.h"

int main(int argc, char** argv) {
  using namespace roost;
  return cli::take_over(cli::simulate_command, simulator::simulate, {argv, argv + argc});
}

// What `roost top` hands over to.
#include "top/top.h"

#include <cstdio>
#include <cstdlib>

#include "cli/commands.h"
#include "cli/run_cli.h"

int main(int argc, char** argv) {
  using namespace roost;
  const int status = cli::take_over(cli::top_command, top::run, {argv, argv + argc});
  std::fflush(nullptr);
  std::_Exit(status);  // A thread may still be calling the daemon, so nothing static may be destroyed.
}

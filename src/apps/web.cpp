// What `roost web` hands over to.
#include "cli/commands.h"
#include "cli/run_cli.h"
#include "web/serve.h"

int main(int argc, char** argv) {
  using namespace roost;
  return cli::take_over(cli::web_command, web::serve, {argv, argv + argc});
}

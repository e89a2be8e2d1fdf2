#include "keeper/keeper.h"

#include <fcntl.h>
#include <unistd.h>

#include <exception>

#include <fmt/core.h>

#include "os/error.h"
#include "os/spawn.h"

int main(int argc, char** argv) try {
  using namespace roost;
  if (argc != 5) {
    fmt::print(
        stderr,
        "usage: roost-keeper LOCK SOCKET RUNS ROOST_HOME\nroostd starts this program when it needs it.\n");
    return 1;
  }
  os::shed_inheritance();
  os::File agent{os::check(::fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0), "dup")};
  os::check(::dup2(os::File{"/dev/null", O_RDONLY}.fd(), STDIN_FILENO), "dup");
  keeper::keep({.lock = argv[1], .socket = argv[2], .runs = argv[3], .home = argv[4]}, std::move(agent));
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "roost-keeper: %s\n", error.what());
  return 1;
}

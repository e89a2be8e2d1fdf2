#include "keeper/keeper.h"

#include <fcntl.h>
#include <unistd.h>

#include <cstdio>
#include <exception>
#include <string_view>

#include "os/error.h"
#include "os/spawn.h"

int main(int argc, char** argv) try {
  using namespace roost;
  const bool is_shared = argc == 2 && std::string_view{argv[1]} == "--system";
  if (!is_shared && argc != 6) {
    std::fputs(
        "usage: roost-keeper --system\n       roost-keeper LOCK SOCKET RUNS ROOST_HOME CGROUP\n"
        "systemd starts this program for the system pool, and roostd for a personal one.\n",
        stderr);
    return 1;
  }
  os::shed_inheritance();
  os::File agent{os::check(::fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0), "dup")};
  os::check(::dup2(os::File{"/dev/null", O_RDONLY}.fd(), STDIN_FILENO), "dup");
  if (is_shared) {
    keeper::keep_shared();
  } else {
    keeper::keep({.lock = argv[1], .socket = argv[2], .runs = argv[3], .home = argv[4], .cgroup = argv[5]},
                 std::move(agent));
  }
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "roost-keeper: %s\n", error.what());
  return 1;
}

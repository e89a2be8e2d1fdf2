#include <unistd.h>

#include <cstdio>
#include <exception>

#include "watch/watcher.h"

int main(int argc, char** argv) try {
  // The argument is there to tell one pool's watcher from another's in `ps`.
  if (argc != 2 || argv[1][0] != '/') {
    std::fputs(
        "usage: roost-watch ROOST_HOME\nIt looks at cards and processes for roostd, which starts it.\n",
        stderr);
    return 1;
  }
  roost::watch::serve(STDIN_FILENO);
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "roost-watch: %s\n", error.what());
  return 1;
}

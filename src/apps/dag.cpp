#include <sys/prctl.h>

#include <cstdio>
#include <exception>
#include <string_view>
#include <vector>

#include "dagman/driver.h"

int main(int argc, char** argv) try {
  // So that `pgrep condor_dagman` finds what that link has started.
  if (argc > 0 && std::string_view{argv[0]} == "condor_dagman") ::prctl(PR_SET_NAME, argv[0]);
  return roost::dagman::run_driver(std::vector<std::string_view>{argv + 1, argv + argc});
} catch (const std::exception& error) {
  std::fprintf(stderr, "roost-dag: %s\n", error.what());
  return 1;
}

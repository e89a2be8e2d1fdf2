#include "pilot/pilot.h"

#include <cstdio>
#include <exception>
#include <string_view>

#include <fmt/core.h>

#include "model/version.h"
#include "os/spawn.h"
#include "text/printable.h"

extern "C" const char roost_cargo[];

int main(int argc, char** argv) try {
  using namespace roost;
  os::fill_standard_descriptors();
  const std::string_view word = argc == 2 ? argv[1] : "";
  const std::vector<os::EmbeddedFile> cargo = os::embedded_files(roost_cargo);
  if (word == "--version") {
    fmt::print("roost-pilot {}\n", version());
    return 0;
  }
  if (word == "--check") {
    pilot::check(cargo);
    return 0;
  }
  if (word.empty() || word.starts_with('-')) {
    std::fputs(
        "usage: roost-pilot TICKET | --check | --version\n"
        "It makes a job of another cluster a node of a pool. `roost overflow add` has it sent there.\n",
        stderr);
    return 1;
  }
  const pilot::Ending ending = pilot::serve(cargo, argv[1]);
  fmt::print(stderr, "roost-pilot: {}\n", text::printable(ending.why));
  return ending.is_failure ? 1 : 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "roost-pilot: %s\n", roost::text::printable(error.what()).c_str());
  return 1;
}

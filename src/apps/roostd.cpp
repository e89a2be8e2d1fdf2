#include <malloc.h>

#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <exception>
#include <filesystem>
#include <string_view>
#include <vector>

#include "daemon/configured.h"
#include "daemon/startup.h"
#include "macro/diagnostic.h"
#include "os/spawn.h"

int main(int argc, char** argv) try {
  using namespace roost;
  std::vector<std::string_view> arguments{argv + 1, argv + argc};
  const bool take_over = std::erase(arguments, "--take-over") > 0;
  const bool only_checks = std::erase(arguments, "--check") > 0;
  if (arguments.size() > 1 || (!arguments.empty() && arguments[0].starts_with('-'))) {
    std::fputs(
        "usage: roostd [--take-over | --check] [ROOST_HOME]\nThe first command that needs this program "
        "starts it.\n",
        stderr);
    return 1;
  }
  const Home home = arguments.empty() ? Home::locate() : Home{std::filesystem::absolute(arguments[0])};
  if (only_checks) {
    std::fputs(daemon::check_settings(home).c_str(), stderr);
    return 0;
  }

  os::shed_inheritance();
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGHUP, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
  ::unsetenv("TZ");                   // Logs must not change their time zone with whoever started us.
  ::unsetenv("_CONDOR_SCRATCH_DIR");  // It marks a job's processes, and a job may have started us.
  ::mallopt(M_ARENA_MAX, 1);          // Batches are made on one thread and freed on another.
  daemon::serve(home, {.take_over = take_over});
  return 0;
} catch (const roost::macro::Error& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
} catch (const std::exception& error) {
  std::fprintf(stderr, "roostd: %s\n", error.what());
  return 1;
}

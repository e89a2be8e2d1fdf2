#include <malloc.h>
#include <sysexits.h>

#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <exception>
#include <filesystem>
#include <string_view>
#include <vector>

#include "daemon/configured.h"
#include "daemon/journal.h"
#include "macro/diagnostic.h"
#include "member/serve.h"
#include "os/spawn.h"

namespace {

using namespace roost;

constexpr const char* usage =
    "usage: roostd [--take-over | --check] [--system | ROOST_HOME]\n"
    "A personal pool's first command starts this program, and systemd starts the system pool's.\n";

void serve(const Home& home, bool take_over) {
  os::shed_inheritance();
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGHUP, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
  ::unsetenv("TZ");                   // Logs must not change their time zone with whoever started us.
  ::unsetenv("_CONDOR_SCRATCH_DIR");  // It marks a job's processes, and a job may have started us.
  ::mallopt(M_ARENA_MAX, 1);          // Batches are made on one thread and freed on another.
  member::serve(home, {.take_over = take_over});
}

int run(const Home& home, bool only_checks, bool take_over) {
  const bool is_service = home.is_shared() && !only_checks;
  if (is_service) daemon::write_for_journald();
  try {
    if (only_checks) {
      std::fputs(daemon::check_settings(home).c_str(), stderr);
    } else {
      serve(home, take_over);
    }
    return 0;
  } catch (const std::exception& error) {
    const bool is_in_settings = dynamic_cast<const macro::Error*>(&error) != nullptr;
    if (is_service) {
      daemon::report_failure(error.what());
    } else {
      std::fprintf(stderr, "%s%s\n", is_in_settings ? "" : "roostd: ", error.what());
    }
    return is_in_settings && home.is_shared() ? EX_CONFIG : 1;  // On which systemd does not try again.
  }
}

}  // namespace

int main(int argc, char** argv) try {
  std::vector<std::string_view> arguments{argv + 1, argv + argc};
  const bool take_over = std::erase(arguments, "--take-over") > 0;
  const bool only_checks = std::erase(arguments, "--check") > 0;
  const bool is_system = std::erase(arguments, "--system") > 0;
  if (arguments.size() > (is_system ? 0 : 1) || (!arguments.empty() && arguments[0].starts_with('-'))) {
    std::fputs(usage, stderr);
    return 1;
  }
  if (is_system) return run(Home::system(), only_checks, take_over);
  return run(arguments.empty() ? Home::locate() : Home{std::filesystem::absolute(arguments[0])}, only_checks,
             take_over);
} catch (const std::exception& error) {
  std::fprintf(stderr, "roostd: %s\n", error.what());
  return 1;
}

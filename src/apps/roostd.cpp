#include <malloc.h>
#include <sys/stat.h>
#include <sysexits.h>

#include <algorithm>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <exception>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "daemon/configured.h"
#include "daemon/journal.h"
#include "daemon/restore.h"
#include "macro/diagnostic.h"
#include "member/serve.h"
#include "os/spawn.h"
#include "store/database.h"

namespace {

using namespace roost;

constexpr const char* usage =
    "usage: roostd [--take-over | --check] [--system | ROOST_HOME]\n"
    "       roostd [--check] --restore FILE [--system | ROOST_HOME]\n"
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
    const bool needs_a_person = is_in_settings || dynamic_cast<const store::Damaged*>(&error) != nullptr;
    return needs_a_person && home.is_shared() ? EX_CONFIG : 1;  // On which systemd does not try again.
  }
}

/// For `roost restore`, which passes on what this prints.
int restore(const Home& home, const std::string& file, bool only_checks) {
  ::umask(077);
  if (only_checks) {
    daemon::check_backup(file);
  } else {
    std::fputs(daemon::restore(home, file).c_str(), stdout);
  }
  return 0;
}

std::optional<std::string> take_value(std::vector<std::string_view>& arguments, std::string_view flag) {
  const auto found = std::ranges::find(arguments, flag);
  if (arguments.end() - found < 2) return std::nullopt;
  std::string value{found[1]};
  arguments.erase(found, found + 2);
  return value;
}

}  // namespace

int main(int argc, char** argv) try {
  std::vector<std::string_view> arguments{argv + 1, argv + argc};
  const std::optional<std::string> backup = take_value(arguments, "--restore");
  const bool take_over = std::erase(arguments, "--take-over") > 0;
  const bool only_checks = std::erase(arguments, "--check") > 0;
  const bool is_system = std::erase(arguments, "--system") > 0;
  if (arguments.size() > (is_system ? 0 : 1) || (!arguments.empty() && arguments[0].starts_with('-'))) {
    std::fputs(usage, stderr);
    return 1;
  }
  const Home home = is_system           ? Home::system()
                    : arguments.empty() ? Home::locate()
                                        : Home{std::filesystem::absolute(arguments[0])};
  return backup ? restore(home, *backup, only_checks) : run(home, only_checks, take_over);
} catch (const std::exception& error) {
  std::fprintf(stderr, "roostd: %s\n", error.what());
  return 1;
}

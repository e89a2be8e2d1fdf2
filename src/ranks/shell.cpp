#include "ranks/shell.h"

#include <fcntl.h>
#include <pwd.h>
#include <unistd.h>

#include <csignal>
#include <vector>

#include <fmt/core.h>

#include "os/error.h"
#include "os/spawn.h"
#include "ranks/moved_folder.h"
#include "text/strings.h"

namespace roost::ranks {
namespace {

/// Open MPI begins with this, as ssh would be in the user's home. We are in a folder that may be anybody's.
constexpr std::string_view reading_of_profile = "test ! -r ./.profile || . ./.profile;";

/// Open MPI writes for the user's login shell. Everything else writes for sh.
std::string shell_for(const std::string& command) {
  const passwd* account = command.find("setenv ") != std::string::npos ? ::getpwuid(::geteuid()) : nullptr;
  return account != nullptr && std::string_view{account->pw_shell}.ends_with("csh") ? account->pw_shell
                                                                                    : "/bin/sh";
}

void preload_module(Variables& variables) {
  std::string path = os::sibling_program(moved_folder::module);
  // The list has no way to quote these. The descriptor is left open on purpose.
  if (path.find_first_of(" :$") != std::string::npos)
    path = fmt::format("/proc/self/fd/{}", os::check(::open(path.c_str(), O_RDONLY), "open", path));
  std::string& modules = variables["LD_PRELOAD"];
  modules = modules.empty() ? path : path + ':' + modules;
}

}  // namespace

void become_shell(const std::string& command, Surroundings surroundings) {
  os::check(::chdir(surroundings.folder.c_str()), "enter", surroundings.folder);
  if (surroundings.variables.contains(moved_folder::here)) preload_module(surroundings.variables);
  std::vector<std::string> entries;
  for (const auto& [name, value] : surroundings.variables)
    entries.push_back(fmt::format("{}={}", name, value));
  os::unblock_signals();
  std::signal(SIGPIPE, SIG_DFL);

  const std::string shell = shell_for(command);
  const std::vector<std::string> words{"sh", "-c", text::replace_all(command, reading_of_profile, "")};
  ::execve(shell.c_str(), os::exec_array(words).data(), os::exec_array(entries).data());
  os::throw_errno("run", shell);
}

}  // namespace roost::ranks

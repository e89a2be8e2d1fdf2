#include "os/child.h"

#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

#include "os/error.h"
#include "os/spawn.h"

namespace roost::os {
namespace {

/// A parent that ignores SIGCHLD passes that on, and then there is no status to wait for.
void keep_statuses() {
  struct sigaction action{};
  ::sigaction(SIGCHLD, nullptr, &action);
  if (action.sa_handler == SIG_IGN) std::signal(SIGCHLD, SIG_DFL);
}

}  // namespace

pid_t spawn(const std::vector<std::string>& command, const ChildSetup& setup) {
  keep_statuses();
  const std::vector<char*> arguments = exec_array(command);
  const std::vector<char*> variables =
      setup.environment ? exec_array(*setup.environment) : std::vector<char*>{};

  posix_spawn_file_actions_t actions;
  ::posix_spawn_file_actions_init(&actions);
  int target = 0;
  for (const int source : {setup.input, setup.output, setup.error, setup.third}) {
    if (source >= 0) ::posix_spawn_file_actions_adddup2(&actions, source, target);
    ++target;
  }
  posix_spawnattr_t attributes;
  ::posix_spawnattr_init(&attributes);
  if (setup.leads_group) ::posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP);

  pid_t child = 0;
  const int code = ::posix_spawnp(&child, arguments.front(), &actions, &attributes, arguments.data(),
                                  setup.environment ? variables.data() : environ);
  ::posix_spawnattr_destroy(&attributes);
  ::posix_spawn_file_actions_destroy(&actions);
  if (code == 0) return child;
  errno = code;
  throw_errno("run", command.front());
}

int wait_for(pid_t child) {
  int status = 0;
  check(uninterrupted([&] { return ::waitpid(child, &status, 0); }), "waitpid");
  return status;
}

}  // namespace roost::os

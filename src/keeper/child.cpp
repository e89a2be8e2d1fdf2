#include "keeper/child.h"

#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <system_error>

#include "launch/process_state.h"
#include "os/error.h"
#include "os/spawn.h"

namespace roost::keeper {

using launch::Failure;

Child start_stager(const std::vector<std::string>& command, const launch::Launch& launch) {
  const std::vector<char*> argv = os::exec_array(command);
  os::Pipe pipe = os::make_pipe();
  const pid_t pid = os::check(::fork(), "fork");
  if (pid > 0) return {pid, std::move(pipe.read_end)};

  ::putenv(const_cast<char*>(launch.marker().c_str()));
  os::unblock_signals();
  ::setsid();
  launch::apply_process_state(launch.program().state());
  ::dup2(pipe.write_end.fd(), STDOUT_FILENO);
  ::dup2(pipe.write_end.fd(), STDERR_FILENO);
  ::execv(argv.front(), argv.data());
  const int code = errno;
  std::fprintf(stderr, "run '%s': %s\n", argv.front(), std::strerror(code));
  ::_exit(code);
}

Failure failure_from(Failure::Step step, const std::exception& error) {
  Failure failure;
  failure.set_step(step);
  failure.set_message(error.what());
  if (const auto* system = dynamic_cast<const std::system_error*>(&error)) {
    failure.set_error_number(system->code().value());
  }
  return failure;
}

}  // namespace roost::keeper

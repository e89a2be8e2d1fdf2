#include "keeper/child.h"

#include <unistd.h>

#include <system_error>

#include <fmt/core.h>

#include "launch/process_state.h"
#include "os/error.h"
#include "os/spawn.h"

namespace roost::keeper {

using launch::Failure;

Child start_stager(const std::vector<std::string>& command, const launch::Program& program) {
  os::Pipe pipe = os::make_pipe();
  const pid_t pid = os::check(::fork(), "fork");
  if (pid > 0) return {pid, std::move(pipe.read_end)};

  const std::vector<char*> argv = os::exec_array(command);
  os::unblock_signals();
  ::setsid();
  launch::apply_process_state(program.state());
  ::dup2(pipe.write_end.fd(), STDOUT_FILENO);
  ::dup2(pipe.write_end.fd(), STDERR_FILENO);
  ::execv(argv.front(), argv.data());
  const int code = errno;
  fmt::print(stderr, "run '{}': {}\n", command.front(), std::generic_category().message(code));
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

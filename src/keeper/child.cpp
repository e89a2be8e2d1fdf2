#include "keeper/child.h"

#include <fcntl.h>
#include <unistd.h>

#include <system_error>

#include <fmt/core.h>

#include "launch/process_state.h"
#include "os/error.h"
#include "os/spawn.h"

namespace roost::keeper {
namespace {

using launch::Failure;

/// Runs `become(pipe)`, which execs or exits, in a new session.
template <typename Become>
Child fork_child(const Become& become) {
  os::Pipe pipe = os::make_pipe();
  const pid_t pid = os::check(::fork(), "fork");
  if (pid == 0) {
    os::unblock_signals();
    ::setsid();
    become(pipe.write_end.fd());
  }
  return {pid, std::move(pipe.read_end)};
}

/// The messages are HTCondor's, since people's scripts and searches know them.
[[noreturn]] void give_up(int pipe, Failure::Step step, std::string_view what, std::string_view path,
                          std::string_view as = {}) {
  const int code = errno;
  const std::string cause = std::generic_category().message(code);
  Failure failure;
  failure.set_step(step);
  failure.set_error_number(code);
  failure.set_message(
      step == Failure::EXECUTE
          ? fmt::format("Failed to {} '{}': (errno={}: '{}')", what, path, code, cause)
          : fmt::format("Failed to {} '{}' as {}: {} (errno {})", what, path, as, cause, code));
  failure.SerializeToFileDescriptor(pipe);
  ::_exit(127);
}

bool redirect(int target, const std::string& path, int flags) {
  const os::File file{::open(path.c_str(), flags | O_NOCTTY | O_CLOEXEC, 0666)};
  return file && ::dup2(file.fd(), target) >= 0;
}

[[noreturn]] void become_program(const launch::Program& program, int pipe) {
  std::vector<char*> argv = os::exec_array(program.arguments());
  argv.insert(argv.begin(), const_cast<char*>(program.path().c_str()));
  const std::vector<char*> environment = os::exec_array(program.environment());
  launch::apply_process_state(program.state());

  if (::chdir(program.directory().c_str()) != 0) {
    give_up(pipe, Failure::ENTER_DIRECTORY, "enter", program.directory(), "the working directory");
  }
  if (!redirect(STDIN_FILENO, program.input(), O_RDONLY)) {
    give_up(pipe, Failure::OPEN_INPUT, "open", program.input(), "standard input");
  }
  // Appending lets both streams, and several jobs, share one file.
  const int writing = O_WRONLY | O_CREAT | O_APPEND | (program.keep_earlier_output() ? 0 : O_TRUNC);
  if (!redirect(STDOUT_FILENO, program.output(), writing)) {
    give_up(pipe, Failure::OPEN_OUTPUT, "open", program.output(), "standard output");
  }
  if (!redirect(STDERR_FILENO, program.error(), writing)) {
    give_up(pipe, Failure::OPEN_OUTPUT, "open", program.error(), "standard error");
  }
  ::execve(argv.front(), argv.data(), environment.data());
  give_up(pipe, Failure::EXECUTE, "execute", program.path());
}

}  // namespace

Child start_program(const launch::Program& program) {
  return fork_child([&](int pipe) { become_program(program, pipe); });
}

Child start_stager(const std::vector<std::string>& command, const launch::Program& program) {
  return fork_child([&](int pipe) {
    const std::vector<char*> argv = os::exec_array(command);
    launch::apply_process_state(program.state());
    ::dup2(pipe, STDOUT_FILENO);
    ::dup2(pipe, STDERR_FILENO);
    ::execv(argv.front(), argv.data());
    const int code = errno;
    fmt::print(stderr, "run '{}': {}\n", command.front(), std::generic_category().message(code));
    ::_exit(code);
  });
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

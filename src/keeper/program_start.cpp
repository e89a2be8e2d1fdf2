#include "keeper/program_start.h"

#include <fcntl.h>
#include <sched.h>
#include <unistd.h>

#include <csignal>
#include <system_error>

#include <fmt/core.h>

#include "launch/process_state.h"
#include "os/error.h"
#include "os/spawn.h"

namespace roost::keeper {
namespace {

using launch::Failure;

constexpr int could_not_run = 127;

bool redirect(int target, const std::string& path, int flags) {
  const os::File file{::open(path.c_str(), flags | O_NOCTTY | O_CLOEXEC, 0666)};
  return file && ::dup2(file.fd(), target) >= 0;
}

}  // namespace

ProgramStart::ProgramStart(const launch::Program& program)
    : program_{program},
      arguments_{os::exec_array(program.arguments())},
      environment_{os::exec_array(program.environment())} {
  arguments_.insert(arguments_.begin(), const_cast<char*>(program.path().c_str()));
}

Child ProgramStart::start() {
  return {
      os::check(::clone(become_program, stack_.data() + stack_.size(), CLONE_VM | SIGCHLD, this), "clone")};
}

/// Only system calls here: the heap is the parent's. A frame that exec never returns from would also leave
/// ASan's marks.
[[gnu::no_sanitize_address]] int ProgramStart::become_program(void* self) {
  auto& start = *static_cast<ProgramStart*>(self);
  const launch::Program& program = start.program_;
  os::unblock_signals();
  ::setsid();
  launch::apply_process_state(program.state());

  if (::chdir(program.directory().c_str()) != 0)
    return start.give_up(Failure::ENTER_DIRECTORY, program.directory());
  if (!redirect(STDIN_FILENO, program.input(), O_RDONLY))
    return start.give_up(Failure::OPEN_INPUT, program.input());
  // Appending lets both streams, and several jobs, share one file.
  const int writing = O_WRONLY | O_CREAT | O_APPEND | (program.keep_earlier_output() ? 0 : O_TRUNC);
  if (!redirect(STDOUT_FILENO, program.output(), writing))
    return start.give_up(Failure::OPEN_OUTPUT, program.output());
  if (!redirect(STDERR_FILENO, program.error(), writing))
    return start.give_up(Failure::OPEN_OUTPUT, program.error());
  ::execve(start.arguments_.front(), start.arguments_.data(), start.environment_.data());
  return start.give_up(Failure::EXECUTE, program.path());
}

int ProgramStart::give_up(Failure::Step step, const std::string& path) {
  error_number_ = errno;
  failed_step_ = step;
  failed_path_ = &path;
  return could_not_run;
}

/// The messages are HTCondor's, since people's scripts and searches know them.
std::optional<Failure> ProgramStart::failure() const {
  if (failed_path_ == nullptr) return std::nullopt;
  const std::string& path = *failed_path_;
  const std::string cause = std::generic_category().message(error_number_);
  Failure failure;
  failure.set_step(failed_step_);
  failure.set_error_number(error_number_);
  const auto could_not = [&](std::string_view what, std::string_view as) {
    failure.set_message(
        fmt::format("Failed to {} '{}' as {}: {} (errno {})", what, path, as, cause, error_number_));
  };
  switch (failed_step_) {
    case Failure::ENTER_DIRECTORY: could_not("enter", "the working directory"); break;
    case Failure::OPEN_INPUT: could_not("open", "standard input"); break;
    case Failure::OPEN_OUTPUT:
      could_not("open", &path == &program_.output() ? "standard output" : "standard error");
      break;
    default:
      failure.set_message(
          fmt::format("Failed to execute '{}': (errno={}: '{}')", path, error_number_, cause));
  }
  return failure;
}

}  // namespace roost::keeper

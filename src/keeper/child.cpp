#include "keeper/child.h"

#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <cstdlib>
#include <system_error>

#include <fmt/core.h>

#include "launch/failures.h"
#include "launch/process_state.h"
#include "os/error.h"
#include "os/spawn.h"
#include "text/strings.h"

namespace roost::keeper {
namespace {

using launch::Failure;

constexpr std::size_t longest_output = 1 << 20;  // An owner with the most groups that the kernel allows.

[[noreturn]] void carry_out(const Task& task) noexcept {
  int status = 0;
  std::string output;
  try {
    output = task();
  } catch (const std::exception& error) {
    const int code = failure_from({}, error).error_number();
    status = code != 0 ? code : EPERM;
    output = error.what();
  }
  try {
    os::write_all(STDOUT_FILENO, output);
  } catch (const std::exception&) {
    status = EPIPE;
  }
  ::_exit(status);
}

}  // namespace

bool Child::read_some(std::string& output) {
  std::array<char, 4096> buffer;
  const ssize_t count = ::read(pipe.fd(), buffer.data(), buffer.size());
  if (count > 0) output.append(buffer.data(), count);
  if (count == 0 || output.size() > longest_output) pipe.close();
  return count > 0 && pipe;
}

Child start_task(const std::optional<Owner>& owner, const Task& task) {
  os::Pipe pipe = os::make_pipe();
  os::check(::fcntl(pipe.read_end.fd(), F_SETFL, O_NONBLOCK), "fcntl");
  const pid_t pid = os::check(::fork(), "fork");
  if (pid > 0) return {pid, std::move(pipe.read_end)};

  os::unblock_signals();
  ::setsid();
  ::dup2(pipe.write_end.fd(), STDOUT_FILENO);
  if (owner) become(*owner);
  carry_out(task);
}

Task stager(std::vector<std::string> command, const launch::Launch& launch) {
  return [command = std::move(command), &launch]() -> std::string {
    ::putenv(const_cast<char*>(launch.marker().c_str()));
    launch::apply_process_state(launch.program().state());
    ::dup2(STDOUT_FILENO, STDERR_FILENO);
    exec(command);
  };
}

void exec(const std::vector<std::string>& command) {
  ::execv(command.at(0).c_str(), os::exec_array(command).data());
  os::throw_errno("run", command.front());
}

Failure failure_from(Failure::Step step, const std::exception& error) {
  Failure failure;
  failure.set_step(step);
  failure.set_message(error.what());
  if (const auto* system = dynamic_cast<const std::system_error*>(&error)) {
    failure.set_error_number(system->code().value());
  } else if (dynamic_cast<const AccountRefused*>(&error) != nullptr) {
    failure.set_error_number(launch::account_refused);
  }
  return failure;
}

Failure failure_of_task(Failure::Step step, const launch::Exit& exit, std::string_view output) {
  const std::size_t colon = output.find(": ");
  if (colon != std::string_view::npos && Failure::Step_Parse(std::string{output.substr(0, colon)}, &step))
    output.remove_prefix(colon + 1);
  Failure failure;
  failure.set_step(step);
  failure.set_error_number(exit.code());
  failure.set_message(exit.has_code() ? std::string{text::trim(output)}
                                      : fmt::format("killed by signal {}", exit.signal()));
  return failure;
}

}  // namespace roost::keeper

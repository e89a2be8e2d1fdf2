#include "terminal/child.h"

#include <fcntl.h>
#include <pwd.h>
#include <sys/ioctl.h>
#include <termios.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <system_error>

#include <fmt/core.h>

#include "os/environment.h"
#include "os/error.h"
#include "os/spawn.h"
#include "text/printable.h"

namespace roost::terminal {
namespace {

constexpr int not_executable = 126, not_found = 127;

os::File copy_of(const os::File& file) {
  return os::File{os::check(::fcntl(file.fd(), F_DUPFD_CLOEXEC, 0), "dup")};
}

[[noreturn]] void execute(std::vector<std::string> command, const Hello& hello) {
  for (const std::string& entry : hello.environment()) ::putenv(const_cast<char*>(entry.c_str()));
  // Not as a login shell, whose profile would undo the job's PATH.
  if (command.empty()) command.push_back(users_shell());
  os::unblock_signals();
  ::execvp(command.front().c_str(), os::exec_array(command).data());
  const int error = errno;
  fmt::print(stderr, "roost: cannot run '{}': {}\n", text::printable(command.front()),
             std::generic_category().message(error));
  ::_exit(error == ENOENT ? not_found : not_executable);
}

}  // namespace

std::string users_shell() {
  if (std::string chosen = os::variable("SHELL");
      chosen.starts_with('/') && ::access(chosen.c_str(), X_OK) == 0)
    return chosen;
  const passwd* account = ::getpwuid(::geteuid());
  const std::string_view own = account != nullptr ? account->pw_shell : "";
  const bool is_shell = own.starts_with('/') && !own.ends_with("/nologin") && !own.ends_with("/false");
  return std::string{is_shell ? own : "/bin/sh"};
}

Child::Child(std::vector<std::string> command, const Hello& hello) {
  const Streams its = hello.wants_terminal() ? make_terminal(hello) : make_pipes();
  for (const os::File& ours : streams_) {
    if (ours) os::check(::fcntl(ours.fd(), F_SETFL, O_NONBLOCK), "fcntl");
  }
  // Until the child closes this, it has no group to signal, and no terminal to type Ctrl-C on.
  os::Pipe start = os::make_pipe();
  pid_ = os::check(::fork(), "fork");
  if (pid_ > 0) {
    start.write_end.close();
    os::read_all(start.read_end.fd());
    return;
  }
  ::setsid();
  if (has_terminal()) ::ioctl(its_terminal_.fd(), TIOCSCTTY, 0);
  start.write_end.close();
  for (const int fd : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) ::dup2(its.at(fd).fd(), fd);
  execute(std::move(command), hello);
}

Child::Streams Child::make_terminal(const Hello& hello) {
  os::File master{"/dev/ptmx", O_RDWR | O_NOCTTY};
  os::check(::grantpt(master.fd()), "grantpt");
  os::check(::unlockpt(master.fd()), "unlockpt");
  const char* name = ::ptsname(master.fd());
  if (name == nullptr) os::throw_errno("ptsname");
  its_terminal_ = os::File{name, O_RDWR | O_NOCTTY};
  streams_ = {copy_of(master), std::move(master), os::File{}};

  termios settings{};
  os::check(::tcgetattr(its_terminal_.fd(), &settings), "tcgetattr");
  settings.c_iflag |= IUTF8;
  if (hello.erase_key() != 0) settings.c_cc[VERASE] = static_cast<cc_t>(hello.erase_key());
  os::check(::tcsetattr(its_terminal_.fd(), TCSANOW, &settings), "tcsetattr");
  const winsize usual{.ws_row = 24, .ws_col = 80};
  ::ioctl(its_terminal_.fd(), TIOCSWINSZ, &usual);
  resize(hello.size());
  return {copy_of(its_terminal_), copy_of(its_terminal_), copy_of(its_terminal_)};
}

Child::Streams Child::make_pipes() {
  os::Pipe input = os::make_pipe(), output = os::make_pipe(), error = os::make_pipe();
  streams_ = {std::move(input.write_end), std::move(output.read_end), std::move(error.read_end)};
  return {std::move(input.read_end), std::move(output.write_end), std::move(error.write_end)};
}

void Child::resize(const Size& size) const {
  if (!has_terminal() || size.rows() == 0 || size.columns() == 0) return;
  using Count = unsigned short;
  const winsize window{Count(size.rows()), Count(size.columns()), Count(size.width()), Count(size.height())};
  ::ioctl(stream(Piece::INPUT).fd(), TIOCSWINSZ, &window);
}

void Child::signal(int signal) const {
  const pid_t foreground = has_terminal() ? ::tcgetpgrp(stream(Piece::INPUT).fd()) : 0;
  ::killpg(foreground > 0 ? foreground : pid_, signal);
}

void Child::hang_up() const {
  for (const int each : {SIGHUP, SIGCONT}) ::killpg(pid_, each);
}

}  // namespace roost::terminal

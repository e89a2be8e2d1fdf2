#include "interactive/local_terminal.h"

#include <fcntl.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <cerrno>
#include <tuple>

#include "interactive/attach.h"
#include "os/error.h"

namespace roost::interactive {
namespace {

volatile std::sig_atomic_t signal_pipe = -1;

void note_signal(int signal) {
  const int earlier_errno = errno;
  const auto byte = static_cast<unsigned char>(signal);
  std::ignore = ::write(signal_pipe, &byte, 1);
  errno = earlier_errno;
}

/// The terminal may have gone.
void show(int fd, std::string_view text) {
  if (!text.empty()) std::ignore = ::write(fd, text.data(), text.size());
}

}  // namespace

CaughtSignals::CaughtSignals(std::initializer_list<int> signals) {
  for (const os::File* end : {&pipe_.read_end, &pipe_.write_end})
    os::check(::fcntl(end->fd(), F_SETFL, O_NONBLOCK), "fcntl");
  signal_pipe = pipe_.write_end.fd();
  struct sigaction ours{};
  ours.sa_handler = note_signal;
  sigset_t caught;
  ::sigemptyset(&caught);
  for (const int signal : signals) {
    struct sigaction earlier{};
    ::sigaction(signal, nullptr, &earlier);
    if (earlier.sa_handler == SIG_IGN) continue;
    ::sigaction(signal, &ours, nullptr);
    earlier_.emplace_back(signal, earlier);
    ::sigaddset(&caught, signal);
  }
  ::sigprocmask(SIG_UNBLOCK, &caught, &earlier_mask_);
}

CaughtSignals::~CaughtSignals() {
  ::sigprocmask(SIG_SETMASK, &earlier_mask_, nullptr);
  for (const auto& [signal, earlier] : earlier_) ::sigaction(signal, &earlier, nullptr);
}

std::optional<int> CaughtSignals::next() const {
  unsigned char byte = 0;
  return ::read(fd(), &byte, 1) == 1 ? std::optional<int>{byte} : std::nullopt;
}

terminal::Size LocalTerminal::size() {
  winsize window{};
  if (::ioctl(STDIN_FILENO, TIOCGWINSZ, &window) != 0) ::ioctl(STDOUT_FILENO, TIOCGWINSZ, &window);
  terminal::Size size;
  size.set_rows(window.ws_row);
  size.set_columns(window.ws_col);
  size.set_width(window.ws_xpixel);
  size.set_height(window.ws_ypixel);
  return size;
}

unsigned LocalTerminal::erase_key() {
  termios settings{};
  ::tcgetattr(STDIN_FILENO, &settings);
  return settings.c_cc[VERASE];
}

void LocalTerminal::lend(bool with_keys) {
  is_lent_ = ::isatty(STDOUT_FILENO) != 0;
  termios settings{};
  // In the background this stops us, so that the settings we keep are not those of the shell's line editor.
  if (!with_keys || os::uninterrupted([] { return ::tcdrain(STDIN_FILENO); }) != 0) return;
  if (::tcgetattr(STDIN_FILENO, &settings) == 0) cooked_ = settings;
  resume();
}

void LocalTerminal::resume() const {
  if (!cooked_) return;
  termios raw = *cooked_;
  ::cfmakeraw(&raw);
  os::uninterrupted([&] { return ::tcsetattr(STDIN_FILENO, TCSANOW, &raw); });
}

void LocalTerminal::give_back() {
  // In the background the settings are somebody else's, and changing them would stop us.
  const pid_t foreground = ::tcgetpgrp(STDIN_FILENO);
  if (cooked_ && (foreground <= 0 || foreground == ::getpgrp()))
    ::tcsetattr(STDIN_FILENO, TCSANOW, &*cooked_);
  if (is_lent_) show(STDOUT_FILENO, modes_.undoing());
  cooked_.reset();
  is_lent_ = false;
}

void LocalTerminal::suspend() {
  const bool was_lent = is_lent_, had_keys = has_lent_keys();
  give_back();
  // Not SIGSTOP: where no shell could continue us, the kernel drops this one.
  const auto ours = std::signal(SIGTSTP, SIG_DFL);
  ::raise(SIGTSTP);
  struct sigaction again{};
  again.sa_handler = ours;
  ::sigaction(SIGTSTP, &again, nullptr);
  if (was_lent || had_keys) lend(had_keys);
  if (is_lent_) show(STDOUT_FILENO, modes_.setting());
}

void LocalTerminal::follow(std::string_view output) {
  if (!is_lent_ || output.empty()) return;
  modes_.follow(output);
  is_within_line_ = output.back() != '\n';
}

void LocalTerminal::end_line() {
  if (std::exchange(is_within_line_, false)) show(STDOUT_FILENO, "\r\n");
}

void LocalTerminal::say(std::string_view line) {
  end_line();
  show(STDERR_FILENO, std::string{line}.append(cooked_ ? "\r\n" : "\n"));
}

std::string DetachKeys::filter(std::string_view keys) {
  std::string passed;
  for (const char key : keys) {
    if (state_ == State::begun && key == detach_keys[1]) state_ = State::typed;
    if (state_ == State::typed) break;
    if (state_ == State::line_start && key == detach_keys[0]) {
      state_ = State::begun;
      continue;
    }
    if (state_ == State::begun) passed += detach_keys[0];
    passed += key;
    state_ = key == '\r' || key == '\n' ? State::line_start : State::within_line;
  }
  return passed;
}

}  // namespace roost::interactive

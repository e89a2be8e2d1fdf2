#pragma once

#include <sys/types.h>

#include <array>
#include <string>
#include <vector>

#include "os/file.h"
#include "terminal/terminal.pb.h"

namespace roost::terminal {

/// $SHELL, or else that of the user's account if it lets them in, or else /bin/sh.
std::string users_shell();

/// A session's program, which leads a session of the kernel's too.
class Child {
 public:
  /// With no command it is the user's shell. One that cannot be run says so, and exits as from a shell.
  Child(std::vector<std::string> command, const Hello& hello);

  pid_t pid() const { return pid_; }
  bool has_terminal() const { return static_cast<bool>(its_terminal_); }
  /// Our ends, which do not block. A terminal has no ERROR.
  os::File& stream(Piece::Stream which) { return streams_.at(which); }
  const os::File& stream(Piece::Stream which) const { return streams_.at(which); }

  void resize(const Size& size) const;
  /// On a terminal it goes to what runs in the foreground, as from a key.
  void signal(int signal) const;
  /// A shell passes that on to its jobs.
  void hang_up() const;

 private:
  using Streams = std::array<os::File, Piece::Stream_ARRAYSIZE>;
  Streams make_terminal(const Hello& hello);
  Streams make_pipes();

  Streams streams_;
  /// While we hold it, ours stays readable whatever the program closes.
  os::File its_terminal_;
  pid_t pid_ = 0;
};

}  // namespace roost::terminal

#pragma once

#include <termios.h>

#include <csignal>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "os/file.h"
#include "terminal/screen.h"
#include "terminal/terminal.pb.h"

// The user's own terminal, and the signals that we get, while a session has them.
namespace roost::interactive {

/// Signals as something to poll. They also interrupt a write to a terminal that has hung. One at a time.
class CaughtSignals {
 public:
  /// Those that we were started to ignore stay so.
  explicit CaughtSignals(std::initializer_list<int> signals);
  CaughtSignals(const CaughtSignals&) = delete;
  ~CaughtSignals();

  int fd() const { return pipe_.read_end.fd(); }
  /// Does not block.
  std::optional<int> next() const;

 private:
  os::Pipe pipe_ = os::make_pipe();
  std::vector<std::pair<int, struct sigaction>> earlier_;
  sigset_t earlier_mask_{};
};

class LocalTerminal {
 public:
  LocalTerminal() = default;
  LocalTerminal(const LocalTerminal&) = delete;
  ~LocalTerminal() { give_back(); }

  /// Both are 0 without a terminal.
  static terminal::Size size();
  static unsigned erase_key();

  /// From now on the output is a terminal's, and so are the keys if we read them.
  void lend(bool with_keys);
  bool has_lent_keys() const { return cooked_.has_value(); }
  /// Undoes that, and the modes that the output has set.
  void give_back();
  /// As Ctrl-Z would.
  void suspend();
  /// After any stop, since the shell has put its own settings back.
  void resume() const;

  void follow(std::string_view output);
  /// Moves to the start of a line, unless the cursor is there.
  void end_line();
  void say(std::string_view line);

 private:
  bool is_lent_ = false, is_within_line_ = false;
  std::optional<termios> cooked_;
  terminal::Modes modes_;
};

/// Looks for `detach_keys` in what is typed. The first of them is held back until the next key.
class DetachKeys {
 public:
  /// Returns what is to be passed on.
  std::string filter(std::string_view keys);
  bool were_typed() const { return state_ == State::typed; }

 private:
  enum class State { line_start, within_line, begun, typed } state_ = State::line_start;
};

}  // namespace roost::interactive

#pragma once

#include <set>
#include <string>
#include <string_view>

// The little that we know of what a terminal shows. Escape sequences are those of ECMA-48 and xterm.
namespace roost::terminal {

/// Follows the modes that full-screen programs set, such as the other screen and reports of the mouse.
class Modes {
 public:
  void follow(std::string_view output);

  /// The sequences that lead from a fresh terminal to these modes, and back.
  std::string setting() const { return sequences(true); }
  std::string undoing() const { return sequences(false); }

 private:
  void take(std::string_view sequence);
  std::string sequences(bool sets) const;

  /// DEC's private modes, where they differ from a fresh terminal's.
  std::set<int> changed_;
  bool has_application_keypad_ = false;
  std::string unfinished_;
};

/// A terminal's latest output, for whoever attaches next.
class Scrollback {
 public:
  void add(std::string_view output);
  /// It has none of the questions that a terminal would answer by typing.
  std::string replay() const;

 private:
  Modes at_start_;
  std::string output_;
};

}  // namespace roost::terminal

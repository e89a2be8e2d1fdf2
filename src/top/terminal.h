#pragma once

#include <chrono>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>

#include "os/file.h"
#include "top/line.h"

namespace roost::top {

/// A byte that was typed, or one of these.
enum class Key : std::uint16_t {
  tab = '\t',
  enter = '\r',
  escape = 0x1b,
  backspace = 0x7f,
  up = 0x100,
  down,
  left,
  right,
  page_up,
  page_down,
  home,
  end,
  back_tab,
  help,
  search,
  sort,
  cancel,
  quit,
  wheel_up,
  wheel_down,
  click,
};

constexpr Key typed(char character) { return static_cast<Key>(static_cast<unsigned char>(character)); }
constexpr Key control(char letter) { return typed(static_cast<char>(letter & 0x1f)); }

/// Takes the characters that can be written from the user's locale, and returns whether those are UTF-8.
bool adopt_locale();

/// The whole screen, through ncurses. It is given back however the process ends or stops, but for SIGKILL and
/// SIGSTOP. There is one at a time, and no other thread may take signals.
class Terminal {
 public:
  /// Null if standard input and output are not a terminal that can show a screen.
  static std::unique_ptr<Terminal> open();
  Terminal(const Terminal&) = delete;
  ~Terminal();

  Size size() const;
  Abilities abilities() const { return abilities_; }
  void show(const Lines& lines);

  /// Until a key, a resize, the time, or news on one of the descriptors. False once the terminal has gone.
  bool wait(std::span<const int> descriptors, std::chrono::milliseconds longest);
  /// Never waits. Ctrl-L and Ctrl-Z are dealt with here.
  std::optional<Key> next_key();
  /// Of the screen, at the latest click.
  std::size_t clicked_row() const { return clicked_row_; }

 private:
  Terminal();

  void leave();
  void enter();
  void follow_size();
  /// `target` is as for kill(2).
  void suspend(pid_t target);
  std::optional<Key> read_mouse();

  Abilities abilities_;
  os::Pipe signals_;
  std::size_t clicked_row_ = 0;
};

}  // namespace roost::top

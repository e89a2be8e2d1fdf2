#include "interactive/attach.h"

#include <unistd.h>

namespace roost::interactive {

bool Attachment::is_at_a_terminal() { return ::isatty(STDIN_FILENO) != 0 && ::isatty(STDOUT_FILENO) != 0; }

int Outcome::status() const {
  constexpr int killed_by_signal = 128, own_trouble = 255;
  if (kind == Kind::run_ended) return own_trouble;
  return exit.has_signal() ? killed_by_signal + exit.signal() : exit.code();
}

}  // namespace roost::interactive

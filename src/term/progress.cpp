#include "term/progress.h"

#include <unistd.h>

#include <algorithm>
#include <csignal>

#include <fmt/core.h>

#include "os/file.h"
#include "term/width.h"
#include "text/printable.h"

namespace roost::term {
namespace {

constexpr std::string_view wipe_line = "\r\x1b[K";
constexpr std::size_t widest_bar = 30;

volatile std::sig_atomic_t is_drawn = 0;

void wipe() {
  if (!is_drawn) return;
  is_drawn = 0;
  [[maybe_unused]] const auto ignored = ::write(STDERR_FILENO, wipe_line.data(), wipe_line.size());
}

void wipe_and_end(int signal) {
  wipe();
  std::signal(signal, SIG_DFL);
  std::raise(signal);
}

/// A command that was sent to the background must not draw over the prompt.
bool is_in_background() {
  const pid_t foreground = ::tcgetpgrp(STDERR_FILENO);
  return foreground > 0 && foreground != ::getpgrp();
}

}  // namespace

std::string bar(const Display& display, std::int64_t part, std::int64_t whole, std::size_t cells) {
  std::size_t filled = part > 0 ? cells : 0;
  if (part > 0 && part < whole && cells > 1) {
    const double share = static_cast<double>(part) / static_cast<double>(whole);
    filled =
        std::clamp<std::size_t>(static_cast<std::size_t>(share * static_cast<double>(cells)), 1, cells - 1);
  }
  return fmt::format("[{}{}]", display.paint(Style::cyan, std::string(filled, '#')),
                     display.paint(Style::dim, std::string(cells - filled, '-')));
}

ProgressBar::ProgressBar() : is_visible_{Display::of(STDERR_FILENO).can_redraw} {
  if (!is_visible_) return;
  for (const int signal : {SIGINT, SIGTERM, SIGQUIT, SIGHUP}) {
    struct sigaction current{};
    if (::sigaction(signal, nullptr, &current) != 0 || current.sa_handler != SIG_DFL) continue;
    std::signal(signal, wipe_and_end);
    caught_signals_.push_back(signal);
  }
}

ProgressBar::~ProgressBar() {
  wipe();
  for (const int signal : caught_signals_) std::signal(signal, SIG_DFL);
}

void ProgressBar::show(std::int64_t done, std::int64_t total, std::string_view detail) {
  const Display display = Display::of(STDERR_FILENO);  // The window may have been resized.
  if (!display.can_redraw || is_in_background()) return;

  // A line that reached the last column could wrap, and then could not be wiped.
  const std::size_t room = *display.columns - 1;
  const std::size_t cells = std::min(room / 4, widest_bar);
  if (room < cells + 2) return;
  const std::string label = fmt::format(" {}/{}  {}", done, total, text::printable(detail));
  is_drawn = 1;
  os::write_all(STDERR_FILENO, fmt::format("\r{}{}\x1b[K", bar(display, done, total, cells),
                                           cut_to_width(label, room - cells - 2)));
}

void ProgressBar::clear() { wipe(); }

}  // namespace roost::term

#include "term/output.h"

#include <sys/ioctl.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <utility>

#include <fmt/core.h>

#include "os/environment.h"
#include "os/error.h"
#include "os/file.h"

namespace roost::term {
namespace {

constexpr std::size_t customary_columns = 80;
constexpr std::size_t buffer_size = std::size_t{64} << 10;

int escape_code(Style style) {
  switch (style) {
    case Style::bold: return 1;
    case Style::dim: return 2;
    case Style::red: return 31;
    case Style::green: return 32;
    case Style::yellow: return 33;
    case Style::cyan: return 36;
    case Style::plain: break;
  }
  return 0;
}

}  // namespace

Display Display::of(int fd) {
  winsize size{};
  if (::ioctl(fd, TIOCGWINSZ, &size) != 0) return {};
  const bool capable = os::variable("TERM") != "dumb";
  return {.columns = size.ws_col > 0 ? size.ws_col : customary_columns,
          .can_redraw = capable,
          .has_colour = capable && os::variable("NO_COLOR").empty()};
}

std::string Display::paint(Style style, std::string_view text) const {
  if (!has_colour || style == Style::plain || text.empty()) return std::string{text};
  return fmt::format("\x1b[{}m{}\x1b[0m", escape_code(style), text);
}

void Output::write(std::string_view text) {
  buffer_ += text;
  if (buffer_.size() >= buffer_size) flush();
}

void Output::line(std::string_view text) {
  buffer_ += text;
  write("\n");
}

void Output::flush() { os::write_all(fd_, std::exchange(buffer_, {})); }

void flush_stdout() {
  if (std::fflush(stdout) != 0) os::throw_errno("write to standard output");
}

}  // namespace roost::term

#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

namespace roost::term {

enum class Style { plain, bold, dim, red, green, yellow, cyan };

/// What is at the other end of a descriptor. The default is a file or a pipe.
struct Display {
  /// The width, if it is a terminal.
  std::optional<std::size_t> columns;
  /// Whether the cursor can be moved: any terminal but TERM=dumb.
  bool can_redraw = false;
  /// As `can_redraw`, unless NO_COLOR is set.
  bool has_colour = false;

  static Display of(int fd);

  bool is_terminal() const { return columns.has_value(); }
  std::string paint(Style style, std::string_view text) const;
};

/// Buffered text on its way to a descriptor.
class Output {
 public:
  explicit Output(int fd) : Output{fd, Display::of(fd)} {}
  Output(int fd, Display display) : fd_{fd}, display_{display} {}
  Output(const Output&) = delete;

  const Display& display() const { return display_; }
  std::string paint(Style style, std::string_view text) const { return display_.paint(style, text); }

  void write(std::string_view text);
  void line(std::string_view text = {});

  /// The owner calls this at the end, since a destructor could not report a full disk.
  void flush();

 private:
  int fd_;
  Display display_;
  std::string buffer_;
};

/// Flushes the C library's standard output, and throws if that fails: the library then drops the text, so a
/// later flush would succeed.
void flush_stdout();

}  // namespace roost::term

#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "os/file.h"

namespace roost::fuzz {

/// The other end of a line. It never blocks, so what does not fit into a socket's buffer is lost.
class FarEnd {
 public:
  /// Of a new line.
  FarEnd();
  /// The same, and it has said all that it will.
  explicit FarEnd(std::string_view words);
  explicit FarEnd(os::File socket) : far_{std::move(socket)} {}

  os::File take_line() { return std::move(near_); }

  void say(std::string_view bytes) const;
  void say_frame(std::string_view payload) const;
  void hand_over(const os::File& file) const;
  void fall_silent() const;
  void hang_up() { far_.close(); }
  bool is_there() const { return static_cast<bool>(far_); }

  /// Both give what has come since the last call, and hang up once the other side has fallen silent.
  std::string heard();
  std::vector<std::string> frames_heard();

 private:
  os::File near_, far_;
  std::string unfinished_frame_;
};

}  // namespace roost::fuzz

#pragma once

#include <cstddef>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "loop/loop.h"

// For the opening words on a socket that is then handed on, to another owner or another process.
namespace roost {

/// Reads one frame, and not a byte beyond it.
class FirstFrame {
 public:
  /// Gets the socket back, or no file if the other side has gone, said too much or taken too long. It may
  /// destroy or replace this.
  using OnFrame = std::function<void(os::File socket, const std::string& frame)>;

  FirstFrame(Loop& loop, os::File socket, std::size_t largest, std::optional<Duration> patience,
             OnFrame on_frame);
  FirstFrame(const FirstFrame&) = delete;
  FirstFrame& operator=(const FirstFrame&) = delete;

 private:
  std::size_t whole_size() const;
  void read();
  void end(os::File socket, const std::string& frame);

  Descriptor socket_;
  std::size_t largest_;
  OnFrame on_frame_;
  Timer patience_;
  std::string bytes_;
};

/// For a short frame on a socket that has room. Returns false if it did not all go.
bool send_at_once(const os::File& socket, std::string_view payload);

}  // namespace roost

#pragma once

#include <string>
#include <string_view>

#include "os/file.h"

namespace roost::fuzz {

/// The other end of a line, which has said all that it will.
class FarEnd {
 public:
  /// The words must fit into a socket's buffer, and so must the answers.
  explicit FarEnd(std::string_view words);

  os::File take_line() { return std::move(near_); }
  /// Once the line has been closed.
  std::string heard() const;

 private:
  os::File near_, far_;
};

}  // namespace roost::fuzz

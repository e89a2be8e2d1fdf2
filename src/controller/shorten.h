#pragma once

#include <cstddef>
#include <string>

namespace roost::controller {

/// A reason is copied for each job, so no more than this is kept of one.
inline constexpr std::size_t longest_remark = 4096;

/// Cuts it if it is longer, and says so with dots.
inline std::string shorten(std::string text, std::size_t length = longest_remark) {
  if (text.size() <= length) return text;
  while (length > 0 && (text[length] & 0xc0) == 0x80) --length;  // Not within a UTF-8 character.
  return text.substr(0, length) + "...";
}

}  // namespace roost::controller

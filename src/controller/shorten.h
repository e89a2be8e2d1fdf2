#pragma once

#include <cstddef>
#include <string>

#include "text/utf8.h"

namespace roost::controller {

/// A reason is copied for each job, so no more than this is kept of one.
inline constexpr std::size_t longest_remark = 4096;

/// Cuts it if it is longer, and says so with dots.
inline std::string shorten(std::string text, std::size_t length = longest_remark) {
  if (text.size() <= length) return text;
  return std::string{text::whole_characters(text, length)} + "...";
}

}  // namespace roost::controller

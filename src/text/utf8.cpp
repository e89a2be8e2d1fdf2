#include "text/utf8.h"

#include <algorithm>

namespace roost::text {

std::string_view first_character(std::string_view text) {
  const auto byte = [&](std::size_t at) { return static_cast<unsigned char>(text[at]); };
  if (text.empty() || byte(0) < 0x80) return text.substr(0, 1);
  if (byte(0) < 0xc2 || byte(0) > 0xf4) return {};

  const std::size_t length = byte(0) < 0xe0 ? 2 : byte(0) < 0xf0 ? 3 : 4;
  if (length > text.size() || !std::ranges::all_of(text.substr(1, length - 1), continues_character))
    return {};
  const bool is_overlong = (byte(0) == 0xe0 && byte(1) < 0xa0) || (byte(0) == 0xf0 && byte(1) < 0x90);
  const bool is_no_character = (byte(0) == 0xed && byte(1) >= 0xa0) || (byte(0) == 0xf4 && byte(1) >= 0x90);
  return text.substr(0, is_overlong || is_no_character ? 0 : length);
}

std::string_view whole_characters(std::string_view text, std::size_t bytes) {
  if (bytes >= text.size()) return text;
  for (int steps = 0; steps < 3 && bytes > 0 && continues_character(text[bytes]); ++steps) --bytes;
  return text.substr(0, bytes);
}

}  // namespace roost::text

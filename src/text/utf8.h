#pragma once

#include <cstddef>
#include <string_view>

// Users' text is mostly UTF-8, and may be any bytes.
namespace roost::text {

inline constexpr std::string_view byte_order_mark = "\xef\xbb\xbf";

constexpr std::string_view without_byte_order_mark(std::string_view text) {
  return text.substr(text.starts_with(byte_order_mark) ? byte_order_mark.size() : 0);
}

constexpr bool continues_character(char byte) { return (byte & 0xc0) == 0x80; }

/// The bytes of the character that the text begins with. None if that is not well formed.
std::string_view first_character(std::string_view text);

/// The first `bytes` of the text, less a character that they would cut in two.
std::string_view whole_characters(std::string_view text, std::size_t bytes);

}  // namespace roost::text

#include "text/printable.h"

#include <algorithm>
#include <cstdint>

#include <fmt/core.h>

#include "text/strings.h"
#include "text/utf8.h"

namespace roost::text {
namespace {

struct Character {
  std::uint32_t code = 0;
  std::size_t bytes = 1;
};

/// A byte that begins no character comes as U+FFFD.
Character decode_first(std::string_view text) {
  const std::uint32_t lead = static_cast<unsigned char>(text.front());
  if (lead < 0x80) return {lead};
  const std::string_view bytes = first_character(text);
  if (bytes.empty()) return {0xfffd};
  std::uint32_t code = lead & (0x7fU >> bytes.size());
  for (const char byte : bytes.substr(1)) code = code << 6 | (static_cast<unsigned char>(byte) & 0x3fU);
  return {code, bytes.size()};
}

bool is_control(std::uint32_t code) { return code < 0x20 || (code >= 0x7f && code < 0xa0); }

/// The marks of direction, and the separators of lines and paragraphs.
bool upsets_layout(std::uint32_t code) {
  return code == 0x61c || code == 0x200e || code == 0x200f || (code >= 0x2028 && code <= 0x202e) ||
         (code >= 0x2066 && code <= 0x2069);
}

std::string escape(std::uint32_t code) {
  switch (code) {
    case '\n': return "\\n";
    case '\r': return "\\r";
    case '\t': return "\\t";
    default: return code < 0x80 ? fmt::format("\\x{:02x}", code) : fmt::format("\\u{:04x}", code);
  }
}

}  // namespace

std::string printable(std::string_view text) {
  std::string result;
  result.reserve(text.size());
  while (!text.empty()) {
    const auto [code, bytes] = decode_first(text);
    if (is_control(code) || upsets_layout(code)) {
      result += escape(code);
    } else {
      for (const char byte : text.substr(0, bytes)) result += byte;
    }
    text.remove_prefix(bytes);
  }
  return result;
}

bool has_control_characters(std::string_view text) {
  for (; !text.empty(); text.remove_prefix(1)) {
    if (is_control(decode_first(text).code)) return true;
  }
  return false;
}

std::string shell_word(std::string_view word) {
  const auto plain = [](char c) {
    return is_letter(c) || is_digit(c) || std::string_view{"_-+=.,:/@%"}.find(c) != std::string_view::npos;
  };
  if (!word.empty() && std::ranges::all_of(word, plain)) return std::string{word};
  return fmt::format("'{}'", replace_all(word, "'", "'\\''"));
}

std::string printable_shell_word(std::string_view word) {
  if (printable(word) == word) return shell_word(word);
  std::string quoted = "$'";
  for (const char c : word) {
    const bool is_plain = c >= ' ' && c <= '~' && c != '\\' && c != '\'' && c != '!';
    quoted += is_plain ? std::string(1, c) : fmt::format("\\{:03o}", static_cast<unsigned char>(c));
  }
  return quoted + '\'';
}

}  // namespace roost::text

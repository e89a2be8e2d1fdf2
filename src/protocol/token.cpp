#include "protocol/token.h"

#include <charconv>

#include <fmt/core.h>

namespace roost::protocol {

std::string to_text(const Token& token) {
  std::string text;
  for (const char byte : token.pin.substr(0, Token::part_size) + token.secret)
    text += fmt::format("{:02x}", static_cast<unsigned char>(byte));
  return text;
}

std::optional<Token> parse_token(std::string_view text) {
  if (text.size() != 4 * Token::part_size) return std::nullopt;
  std::string bytes;
  for (; !text.empty(); text.remove_prefix(2)) {
    const std::string_view digits = text.substr(0, 2);
    unsigned char byte = 0;
    if (std::from_chars(digits.begin(), digits.end(), byte, 16).ptr != digits.end()) return std::nullopt;
    bytes += static_cast<char>(byte);
  }
  return Token{bytes.substr(0, Token::part_size), bytes.substr(Token::part_size)};
}

bool is_same_secret(std::string_view one, std::string_view other) {
  if (one.size() != other.size()) return false;
  volatile int difference = 0;
  for (std::size_t at = 0; at < one.size(); ++at) difference = difference | (one[at] ^ other[at]);
  return difference == 0;
}

}  // namespace roost::protocol

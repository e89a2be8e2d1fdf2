#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

namespace roost::protocol {

/// The word of an invitation: in hexadecimal, so that no shell or mail program harms it.
struct Token {
  static constexpr std::size_t part_size = 16;
  /// The start of the SHA-256 of the pool's certificate.
  std::string pin;
  std::string secret;
};

std::string to_text(const Token& token);
std::optional<Token> parse_token(std::string_view text);

/// The time that it takes tells nothing of where they differ.
bool is_same_secret(std::string_view one, std::string_view other);

}  // namespace roost::protocol

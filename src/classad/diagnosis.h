#pragma once

#include <cstddef>
#include <string_view>

#include "classad/expr.h"

// Puts syntax errors into plain words, and guesses what was meant. `source` is the whole text being parsed.
namespace roost::classad {

struct Token;

/// Whether the `//` at `offset` belongs to a URL, and so starts no comment.
bool looks_like_url(std::string_view source, std::size_t offset);

SyntaxError stray_character(std::string_view source, std::size_t offset);
SyntaxError bare_decimal_point(std::string_view source, std::size_t offset);

/// A value or a name should have followed `previous`, and `found` did.
SyntaxError missing_operand(std::string_view source, const Token& previous, const Token& found);
SyntaxError missing_name(std::string_view source, const Token& previous, const Token& found);

/// `previous` ended an operand, and `found` cannot follow it. `opener` is the bracket or `?` that is waiting
/// for `closer`, if any is.
SyntaxError misplaced(std::string_view source, const Token& previous, const Token& found,
                      const Token* opener = nullptr, std::string_view closer = {});

}  // namespace roost::classad

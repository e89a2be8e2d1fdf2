#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

#include "classad/expr.h"
#include "classad/operators.h"
#include "classad/value.h"

namespace roost::classad {

/// In the current syntax, a backslash and one of these letters stand for the character below it.
inline constexpr std::string_view escape_letters = "abfnrtv";
inline constexpr std::string_view escaped_characters = "\a\b\f\n\r\t\v";

struct Token {
  enum class Kind { end, number, literal, name, symbol };

  Kind kind = Kind::end;
  std::size_t offset = 0;
  std::string_view text;       ///< As written. A number's sign is a token of its own.
  Value value;                 ///< Of a literal; for a name, the name without its quotes.
  std::optional<Operator> op;  ///< If it can stand between two operands.

  bool is(std::string_view symbol) const { return kind == Kind::symbol && text == symbol; }
  std::size_t end() const { return offset + text.size(); }
};

class Lexer {
 public:
  Lexer(std::string_view text, Syntax syntax) : text_{text}, syntax_{syntax} {}

  /// Throws SyntaxError.
  Token next();

 private:
  char peek(std::size_t ahead = 0) const { return at_ + ahead < text_.size() ? text_[at_ + ahead] : '\0'; }
  std::string_view rest() const { return text_.substr(at_); }

  void skip_blanks_and_comments();
  void skip_digits();
  void read_number();
  void read_word(Token& token);
  void read_symbol(Token& token);
  std::string read_adjacent_strings();
  std::string read_quoted();
  char read_escape();
  char read_old_escape(char quote);

  std::string_view text_;
  Syntax syntax_;
  std::size_t at_ = 0;
};

}  // namespace roost::classad

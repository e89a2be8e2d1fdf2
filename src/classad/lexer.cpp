#include "classad/lexer.h"

#include <algorithm>

#include "classad/diagnosis.h"
#include "text/strings.h"

namespace roost::classad {
namespace {

bool starts_word(char c) { return text::is_letter(c) || c == '_'; }
bool continues_word(char c) { return starts_word(c) || text::is_digit(c); }
bool is_octal(char c) { return c >= '0' && c <= '7'; }

std::optional<Value> constant_named(std::string_view word) {
  if (text::equal_ignoring_case(word, "true")) return true;
  if (text::equal_ignoring_case(word, "false")) return false;
  if (text::equal_ignoring_case(word, "undefined")) return Value{};
  if (text::equal_ignoring_case(word, "error")) return Value::error();
  return std::nullopt;
}

std::optional<Operator> operator_named(std::string_view word) {
  if (text::equal_ignoring_case(word, "is")) return Operator::is;
  if (text::equal_ignoring_case(word, "isnt")) return Operator::isnt;
  return std::nullopt;
}

}  // namespace

bool is_plain_name(std::string_view name) {
  return !name.empty() && starts_word(name[0]) && std::ranges::all_of(name, continues_word) &&
         !constant_named(name) && !operator_named(name);
}

Token Lexer::next() {
  skip_blanks_and_comments();
  Token token{.offset = at_};
  if (at_ == text_.size()) return token;

  if (text::is_digit(peek()) || (peek() == '.' && text::is_digit(peek(1)))) {
    token.kind = Token::Kind::number;
    read_number();
  } else if (starts_word(peek())) {
    read_word(token);
  } else if (peek() == '"') {
    token.kind = Token::Kind::literal;
    token.value = read_adjacent_strings();
  } else if (peek() == '\'') {
    token.kind = Token::Kind::name;
    token.value = read_quoted();
  } else {
    read_symbol(token);
  }
  token.text = text_.substr(token.offset, at_ - token.offset);
  return token;
}

void Lexer::skip_blanks_and_comments() {
  while (true) {
    if (text::is_blank(peek())) {
      ++at_;
    } else if (rest().starts_with("//") && !looks_like_url(text_, at_)) {
      at_ = std::min(text_.find('\n', at_), text_.size());
    } else if (rest().starts_with("/*")) {
      const std::size_t close = text_.find("*/", at_ + 2);
      if (close == std::string_view::npos)
        throw SyntaxError{"this comment is never closed", at_, "end it with */"};
      at_ = close + 2;
    } else {
      return;
    }
  }
}

void Lexer::skip_digits() {
  while (text::is_digit(peek())) ++at_;
}

void Lexer::read_number() {
  skip_digits();
  if (peek() == '.') {
    if (!text::is_digit(peek(1))) throw bare_decimal_point(text_, at_);
    ++at_;
    skip_digits();
  }
  const std::size_t sign = peek(1) == '+' || peek(1) == '-' ? 1 : 0;
  if (text::lower(peek()) == 'e' && text::is_digit(peek(1 + sign))) {
    at_ += 1 + sign;
    skip_digits();
  }
}

void Lexer::read_word(Token& token) {
  while (continues_word(peek())) ++at_;
  const std::string_view word = text_.substr(token.offset, at_ - token.offset);
  token.op = operator_named(word);
  if (token.op) {
    token.kind = Token::Kind::symbol;
  } else if (auto constant = constant_named(word)) {
    token.kind = Token::Kind::literal;
    token.value = std::move(*constant);
  } else {
    token.kind = Token::Kind::name;
    token.value = word;
  }
}

void Lexer::read_symbol(Token& token) {
  token.kind = Token::Kind::symbol;
  for (std::size_t length = std::min<std::size_t>(3, rest().size()); length > 0; --length) {
    const auto op = operator_with_symbol(rest().substr(0, length));
    if (!op || op == Operator::loose_fallback) continue;
    token.op = op;
    at_ += length;
    return;
  }
  if (std::string_view{"()[]{},;.?:=!~"}.find(peek()) == std::string_view::npos)
    throw stray_character(text_, at_);
  ++at_;
}

/// Strings with only blanks between them are one string, as in C.
std::string Lexer::read_adjacent_strings() {
  std::string joined = read_quoted();
  while (true) {
    const std::size_t following = text_.find_first_not_of(text::blanks, at_);
    if (following == std::string_view::npos || text_[following] != '"') return joined;
    at_ = following;
    joined += read_quoted();
  }
}

std::string Lexer::read_quoted() {
  const std::size_t opening = at_;
  const char quote = text_[at_++];
  std::string content;
  while (at_ < text_.size()) {
    const char c = text_[at_++];
    if (c == quote) return content;
    if (c != '\\' || at_ == text_.size()) {
      content += c;
    } else {
      content += syntax_ == Syntax::old ? read_old_escape(quote) : read_escape();
    }
  }
  throw SyntaxError{quote == '"' ? "this string is never closed" : "this quoted name is never closed",
                    opening, std::string{"end it with "} + quote};
}

/// A backslash is itself, unless a quote follows that is not the last thing in the text: `"C:\"` is a string.
char Lexer::read_old_escape(char quote) {
  const bool escapes =
      peek() == quote && text_.find_first_not_of(text::blanks, at_ + 1) != std::string_view::npos;
  return escapes ? text_[at_++] : '\\';
}

char Lexer::read_escape() {
  if (!is_octal(peek())) {
    const char c = text_[at_++];
    const std::size_t known = escape_letters.find(c);
    return known == std::string_view::npos ? c : escaped_characters[known];
  }
  const std::size_t start = at_;
  const std::size_t most_digits = peek() <= '3' ? 3 : 2;
  int code = 0;
  while (at_ - start < most_digits && is_octal(peek())) code = code * 8 + (text_[at_++] - '0');
  // A short `\0` is nearly always meant for regexps(). In full, it is how unparse() writes a zero byte.
  if (code == 0 && at_ - start < 3) {
    throw SyntaxError{"a string cannot hold \\0", start - 1, "for a backslash and a zero, write \\\\0"};
  }
  return static_cast<char>(code);
}

}  // namespace roost::classad

#include "classad/diagnosis.h"

#include <algorithm>
#include <string>

#include <fmt/core.h>

#include "classad/lexer.h"
#include "text/printable.h"
#include "text/quantities.h"
#include "text/strings.h"
#include "text/utf8.h"

namespace roost::classad {
namespace {

constexpr std::size_t longest_quotation = 60;

std::string shown(std::string_view text) {
  return text::printable(text::whole_characters(text, longest_quotation)) +
         (text.size() > longest_quotation ? "..." : "");
}

bool is_beyond_ascii(char c) { return static_cast<unsigned char>(c) >= 0x80; }

/// The run of characters around `offset` that could be one path, address or file name.
std::string_view word_around(std::string_view source, std::size_t offset) {
  const auto belongs = [](char c) {
    return text::is_letter(c) || text::is_digit(c) || is_beyond_ascii(c) ||
           std::string_view{"_./\\~@:-"}.find(c) != std::string_view::npos;
  };
  if (offset >= source.size() || !belongs(source[offset])) return {};
  std::size_t begin = offset;
  std::size_t end = offset;
  while (begin > 0 && belongs(source[begin - 1])) --begin;
  while (end < source.size() && belongs(source[end])) ++end;
  return source.substr(begin, end - begin);
}

std::string quoting_hint(std::string_view words) {
  return words.size() < 2 ? ""
                          : fmt::format("if this is text, put it in double quotes: \"{}\"", shown(words));
}

/// For `4GB` or `2 hours`.
std::string unit_hint(const Token& number, const Token& unit) {
  const std::string amount = std::string{number.text}.append(unit.text);
  const bool may_be_minutes = unit.text == "m";
  if (const auto mib = text::parse_size(amount, text::SizeUnit::mib); mib && !may_be_minutes) {
    return fmt::format("an expression takes no units: write {} for memory (MiB) or {} for disk (KiB)", *mib,
                       text::parse_size(amount, text::SizeUnit::kib).value_or(0));
  }
  static constexpr std::string_view time_units[] = {"s",    "sec",   "secs",    "seconds", "m",
                                                    "min",  "mins",  "minutes", "h",       "hr",
                                                    "hour", "hours", "d",       "day",     "days"};
  if (std::ranges::find(time_units, text::lower(unit.text)) == std::end(time_units)) return {};
  const auto time = text::parse_duration(std::string{number.text} + text::lower(unit.text[0]));
  return time ? fmt::format("an expression takes no units: write {} for the time in seconds", time->count())
              : "";
}

/// For operators of other languages.
std::string operator_hint(std::string_view source, const Token& previous, const Token& found) {
  static constexpr std::pair<std::string_view, std::string_view> symbols[] = {
      {"===", "write == or =?="}, {"!==", "write != or =!="},   {"=>", "write >="},
      {"=<", "write <="},         {"<>", "write !="},           {"=!", "write != or =!="},
      {"=?", "write =?="},        {"**", "write pow(x, y)"},    {"! =", "write !="},
      {"& &", "write &&"},        {"| |", "write ||"},          {"< =", "write <="},
      {"> =", "write >="},        {"=", "to compare, write =="}};
  for (const auto& [wrong, fix] : symbols) {
    if (source.substr(found.offset).starts_with(wrong)) return std::string{fix};
    if (wrong.size() > previous.text.size() && source.substr(previous.offset).starts_with(wrong))
      return std::string{fix};
  }
  const std::string word = text::lower(found.text);
  if (word == "and") return "write && for 'and'";
  if (word == "or") return "write || for 'or'";
  if (word == "in") return "write member(item, list)";
  if (word == "not" || text::lower(previous.text) == "not") return "write !(...) for 'not'";
  return {};
}

bool is_operand(const Token& token) {
  return token.kind != Token::Kind::end && token.kind != Token::Kind::symbol;
}

bool is_closer(const Token& token) { return token.is(")") || token.is("]") || token.is("}"); }

std::string hint_between(std::string_view source, const Token& previous, const Token& found) {
  if (std::string hint = operator_hint(source, previous, found); !hint.empty()) return hint;
  if (previous.kind == Token::Kind::number && found.kind == Token::Kind::name) {
    if (std::string hint = unit_hint(previous, found); !hint.empty()) return hint;
  }
  if (found.is(";")) return "remove the ';'";
  if (found.is(",")) return "join conditions with && or ||; put a list in { } and text in double quotes";
  if (previous.text.ends_with('"') && previous.end() == found.offset)
    return "write \\\" for a quote inside a string";
  if (previous.text.ends_with('"') || found.text.starts_with('"'))
    return "put an operator such as && or == between them";
  if (previous.end() == found.offset) return quoting_hint(word_around(source, found.offset));
  if (!is_operand(previous) || !is_operand(found)) return {};

  const bool only_words = source.find_first_of("=<>&|()\"") == std::string_view::npos;
  const std::string_view words =
      only_words ? text::trim(source) : source.substr(previous.offset, found.end() - previous.offset);
  return quoting_hint(words) + "; otherwise an operator is missing";
}

}  // namespace

bool looks_like_url(std::string_view source, std::size_t offset) {
  return offset >= 2 && source[offset - 1] == ':' && text::is_letter(source[offset - 2]);
}

SyntaxError stray_character(std::string_view source, std::size_t offset) {
  const std::string_view rest = source.substr(offset);
  for (const std::string_view curly : {"“", "”", "„", "‘", "’"}) {
    if (rest.starts_with(curly))
      return {fmt::format("{} is a curly quote", curly), offset, "write a plain \""};
  }
  if (rest.starts_with("\u00a0")) return {"this is a no-break space", offset, "write a plain space"};
  if (rest.starts_with("–") || rest.starts_with("−"))
    return {"this dash is not a minus sign", offset, "write a plain -"};

  const std::size_t length = std::max<std::size_t>(text::first_character(rest).size(), 1);
  std::string hint = quoting_hint(word_around(source, offset));
  if (rest.starts_with('#')) hint = "put the comment on a line of its own";
  if (rest.starts_with('$')) hint = "write a macro as $(name), and an attribute without $";
  if (rest.starts_with("\\\"")) hint = "remove the backslash before the quote";
  return {fmt::format("'{}' cannot stand in an expression", shown(rest.substr(0, length))), offset, hint};
}

SyntaxError bare_decimal_point(std::string_view source, std::size_t offset) {
  const std::string_view word = word_around(source, offset);
  return {"a digit must follow the decimal point", offset,
          word.ends_with('.') ? "add a 0" : quoting_hint(word)};
}

SyntaxError missing_operand(std::string_view source, const Token& previous, const Token& found) {
  if (found.kind == Token::Kind::end && previous.kind == Token::Kind::end)
    return {"the expression is empty", 0};
  if (previous.kind != Token::Kind::end && (found.kind == Token::Kind::end || is_closer(found))) {
    return {fmt::format("a value is missing after '{}'", previous.text), previous.offset,
            fmt::format("add one, or remove the '{}'", previous.text)};
  }
  std::string hint = operator_hint(source, previous, found);
  if (hint.empty()) hint = quoting_hint(word_around(source, found.offset));
  return {fmt::format("a value is missing before '{}'", shown(found.text)), found.offset, hint};
}

SyntaxError missing_name(std::string_view source, const Token& previous, const Token& found) {
  if (!previous.is(".")) return {"an attribute's name should stand here", found.offset};
  return {"an attribute's name must follow '.'", previous.offset,
          quoting_hint(word_around(source, previous.offset))};
}

SyntaxError misplaced(std::string_view source, const Token& previous, const Token& found, const Token* opener,
                      std::string_view closer) {
  if (opener && (found.kind == Token::Kind::end || is_closer(found))) {
    return {opener->is("?") ? "this '?' has no ':'" : fmt::format("this '{}' is never closed", opener->text),
            opener->offset, fmt::format("add '{}'", closer)};
  }
  if (is_closer(found))
    return {fmt::format("this '{}' closes nothing", found.text), found.offset, "remove it"};
  const bool assignment_follows =
      found.kind == Token::Kind::name && text::trim(source.substr(found.end())).starts_with('=');
  const bool in_ad = closer == "]" && (found.is(",") || assignment_follows);
  return {fmt::format("'{}' cannot follow '{}'", shown(found.text), shown(previous.text)), found.offset,
          in_ad ? "put ';' between attributes" : hint_between(source, previous, found)};
}

}  // namespace roost::classad

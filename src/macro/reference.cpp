#include "macro/reference.h"

#include <algorithm>

#include "macro/expand.h"
#include "macro/functions.h"
#include "text/strings.h"

namespace roost::macro {
namespace {

constexpr std::size_t npos = std::string_view::npos;

/// A bracket that scan_references() has seen opened and not yet closed.
struct OpenBracket {
  std::optional<std::string_view> function;
  std::size_t argument_start;
  std::size_t arguments_seen = 0;
  bool holds_reference = false;
};

void note_argument(const OpenBracket& bracket, std::string_view argument, bool is_last, References& found) {
  const std::string_view function = *bracket.function;
  const bool is_variable = function.empty() || function == "ENV";
  if (is_variable ? bracket.arguments_seen > 0 : !takes_name(function, bracket.arguments_seen, is_last)) {
    return;
  }
  if (!is_variable) argument = text::trim(argument);

  if (bracket.holds_reference) {
    const std::size_t length = name_length(argument);
    found.computed_names |= argument.substr(length).starts_with('$');
  } else if (is_name(argument) && !text::equal_ignoring_case(argument, "DOLLAR")) {
    (function == "ENV" ? found.environment : found.macros).push_back(argument);
  }
}

}  // namespace

bool is_name_character(char c) {
  return text::is_letter(c) || text::is_digit(c) || c == '_' || c == '.' || c == '/';
}

std::size_t name_length(std::string_view text) {
  std::size_t length = 0;
  while (length < text.size() && is_name_character(text[length])) ++length;
  return length;
}

bool is_name(std::string_view text) { return !text.empty() && name_length(text) == text.size(); }

std::optional<std::string_view> opening(std::string_view text) {
  const std::string_view function = text.substr(1, name_length(text.substr(1)));
  if (!text.substr(1 + function.size()).starts_with('(')) return std::nullopt;
  if (!function.empty() && function != "ENV") {
    return is_function(function) ? std::optional{function} : std::nullopt;
  }
  // So the shell's `$(date +%F)` is plain text.
  const std::string_view body = text.substr(function.size() + 2);
  const std::string_view after_name = body.substr(name_length(body), 1);
  if (after_name == ")" || after_name == ":" || after_name == "$") return function;
  return std::nullopt;
}

std::size_t closing(std::string_view text, std::size_t open) {
  std::size_t depth = 0;
  for (std::size_t i = open; i < text.size(); ++i) {
    if (text[i] == '(') ++depth;
    if (text[i] == ')' && --depth == 0) return i;
  }
  return npos;
}

std::size_t next_dollar(std::string_view text, std::size_t from) {
  std::size_t at = text.find('$', from);
  while (at != npos && text.substr(at).starts_with("$$")) at = text.find('$', at + 2);
  return at;
}

std::size_t separating_comma(std::string_view text) {
  int depth = 0;
  bool in_quotes = false;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const char c = text[i];
    if (c == '"') in_quotes = !in_quotes;
    if (in_quotes) continue;
    if (c == '(' || c == '[' || c == '{') ++depth;
    if (c == ')' || c == ']' || c == '}') --depth;
    if (c == ',' && depth <= 0) return i;
  }
  return npos;
}

std::size_t ReferenceScanner::closing_of(std::size_t open) {
  if (!unclosed_.empty()) return unclosed_[open] ? npos : closing(text_, open);
  if (const std::size_t close = closing(text_, open); close != npos) return close;

  unclosed_.resize(text_.size());
  std::size_t closers = 0;
  for (std::size_t i = text_.size(); i-- > open;) {
    if (text_[i] == ')') ++closers;
    if (text_[i] != '(') continue;
    unclosed_[i] = closers == 0;
    if (closers > 0) --closers;
  }
  return npos;
}

std::optional<Reference> ReferenceScanner::next() {
  for (std::size_t at = next_dollar(text_, offset_); at != npos; at = next_dollar(text_, at + 1)) {
    const std::optional<std::string_view> function = opening(text_.substr(at));
    if (!function) continue;
    const std::size_t open = at + 1 + function->size();
    const std::size_t close = closing_of(open);
    if (close == npos) continue;
    offset_ = close + 1;
    return Reference{text_.substr(at, offset_ - at), *function, text_.substr(open + 1, close - open - 1)};
  }
  return std::nullopt;
}

References scan_references(std::string_view text) {
  References found;
  std::vector<OpenBracket> open;
  std::size_t dollar = next_dollar(text, 0);
  for (std::size_t i = dollar; i < text.size(); i = open.empty() ? dollar : i + 1) {
    if (i == dollar) {
      dollar = next_dollar(text, i + 1);
      const std::optional<std::string_view> function = opening(text.substr(i));
      if (!function) continue;
      if (!open.empty()) open.back().holds_reference = true;
      i += 1 + function->size();
      open.push_back({function, i + 1});
    } else if (text[i] == '(') {
      open.push_back({std::nullopt, i + 1});
    } else if (text[i] == ')' || text[i] == ',' || text[i] == ':') {
      OpenBracket& bracket = open.back();
      const bool is_variable = bracket.function == "" || bracket.function == "ENV";
      if (bracket.function && (text[i] != ':' || is_variable)) {
        const std::string_view argument = text.substr(bracket.argument_start, i - bracket.argument_start);
        note_argument(bracket, argument, text[i] == ')', found);
        bracket = {bracket.function, i + 1, bracket.arguments_seen + 1};
      }
      if (text[i] == ')') open.pop_back();
    }
  }
  return found;
}

std::string escape(std::string_view text) { return text::replace_all(text, "$", "$(DOLLAR)"); }

}  // namespace roost::macro

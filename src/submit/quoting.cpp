#include "submit/quoting.h"

#include <algorithm>

#include <fmt/core.h>

#include "macro/diagnostic.h"
#include "macro/lines.h"
#include "submit/words.h"
#include "text/strings.h"

namespace roost::submit {
namespace {

constexpr std::size_t npos = std::string_view::npos;

bool is_blank_or_comment(std::string_view rest) {
  return rest.empty() || (text::is_blank(rest.front()) && text::trim(rest).starts_with('#'));
}

void refuse_curly_quotes(const Given& given) {
  if (given.text.starts_with("\u201c") || given.text.starts_with("\u201e")) {
    given.fail_at(0, 3, "this is a curly quote", "type plain `\"` quotes around the value");
  }
}

void add_variable(const Given& given, std::string_view pair, Variables& variables) {
  const std::size_t equals = pair.find('=');
  if (equals == 0 || equals == npos) {
    const std::size_t offset = given.text.find(pair);
    given.fail_at(offset == npos ? 0 : offset, pair.size(), macro::backquoted(pair) + " is not NAME=VALUE",
                  "write `environment = \"A=1 B='two words'\"`; `getenv = NAME` copies a variable of yours");
  }
  variables[std::string{pair.substr(0, equals)}] = pair.substr(equals + 1);
}

/// `*` stands for any run of characters, and case does not count.
bool fits(std::string_view name, std::string_view pattern) {
  std::size_t at = 0, in_pattern = 0, star = npos, resume = 0;
  while (at < name.size()) {
    if (in_pattern < pattern.size() && pattern[in_pattern] == '*') {
      star = in_pattern++;
      resume = at;
    } else if (in_pattern < pattern.size() && text::lower(pattern[in_pattern]) == text::lower(name[at])) {
      ++in_pattern;
      ++at;
    } else if (star != npos) {
      in_pattern = star + 1;
      at = ++resume;
    } else {
      return false;
    }
  }
  return pattern.find_first_not_of('*', in_pattern) == npos;
}

}  // namespace

std::string_view unquoted(std::string_view text) {
  if (!text.starts_with('"')) return text;
  const std::string_view value = macro::without_comment(text);
  return value.size() >= 2 && value.ends_with('"') ? value.substr(1, value.size() - 2) : text;
}

std::string new_syntax_words(const Given& given) {
  const std::string_view text = given.text;
  std::string words;
  std::size_t open_group = npos;
  std::size_t at = 1;
  for (; at < text.size(); ++at) {
    if (text[at] == '"' && !text.substr(at).starts_with("\"\"")) break;
    if (text[at] == '"') ++at;
    if (text[at] == '\'') open_group = open_group == npos ? at : npos;
    words += text[at];
  }
  if (at == text.size()) given.fail_at(0, 1, "this double quote is never closed", "end the value with `\"`");
  if (!is_blank_or_comment(text.substr(at + 1))) {
    given.fail_at(
        at, 1, "this double quote ends the value, but more follows",
        "put all of it in one pair of double quotes; inside, group with 'single quotes' and write `\"\"` "
        "for a double quote");
  }
  if (open_group != npos) {
    given.fail_at(open_group, 1, "this single quote is never closed",
                  "close it; for a single quote as data, double it inside a group: `'it''s'`");
  }
  return words;
}

std::string old_syntax_arguments(const Given& given) {
  refuse_curly_quotes(given);
  std::string words;
  for (std::size_t at = 0; at < given.text.size(); ++at) {
    const char c = given.text[at];
    if (c == '"') {
      given.fail_at(at, 1, "a double quote groups nothing here",
                    fmt::format("put the whole value in double quotes, and group with single ones: "
                                "`{} = \"one 'two words'\"`",
                                given.name));
    }
    if (c == '\\' && given.text[at + 1] == '"') {
      words += given.text[++at];
    } else if (!text::is_blank(c)) {
      words += c;
    } else if (words.back() != ' ') {
      words += ' ';
    }
  }
  return words;
}

void read_variables(const Given& given, Variables& variables) {
  if (given.text.starts_with('"')) {
    for (const std::string& pair : split_words(new_syntax_words(given))) add_variable(given, pair, variables);
    return;
  }
  refuse_curly_quotes(given);
  const std::string_view text = given.text;
  for (std::size_t at = 0; (at = text.find_first_not_of("; \t\n", at)) != npos;) {
    const std::size_t end = std::min(text.find_first_of(";\n", at), text.size());
    add_variable(given, text.substr(at, end - at), variables);
    at = end;
  }
}

bool is_selected(std::string_view variable, const std::vector<std::string_view>& patterns) {
  bool has_wanted = false, is_wanted = false;
  for (const std::string_view pattern : patterns) {
    if (!pattern.starts_with('!')) {
      has_wanted = true;
      is_wanted = is_wanted || fits(variable, pattern);
    } else if (fits(variable, pattern.substr(1))) {
      return false;
    }
  }
  return is_wanted || (!has_wanted && !patterns.empty());
}

}  // namespace roost::submit

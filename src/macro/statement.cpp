#include "macro/statement.h"

#include <algorithm>
#include <vector>

#include <fmt/core.h>

#include "macro/reference.h"
#include "macro/templates.h"
#include "text/nearest.h"
#include "text/strings.h"

namespace roost::macro {
namespace {

constexpr std::size_t npos = std::string_view::npos;
constexpr std::size_t longest_name_guessed_at = 200;

/// Of the name that a line begins with, references to macros included.
std::size_t key_length(std::string_view line, Dialect dialect) {
  std::size_t length = dialect == Dialect::submit && line.starts_with('+') ? 1 : 0;
  while (true) {
    length += name_length(line.substr(length));
    const auto function = line.substr(length).starts_with('$') ? opening(line.substr(length)) : std::nullopt;
    const std::size_t close = function ? closing(line, length + 1 + function->size()) : npos;
    if (close == npos) return length;
    length = close + 1;
  }
}

/// The name that words such as `request GPUs` or `request-cpus` were meant to be.
std::string likely_name(std::string_view typed, const ReadOptions& options) {
  const bool is_attribute = options.dialect == Dialect::submit && typed.starts_with('+');
  std::vector<std::string_view> words;
  for (std::size_t i = 0; i < typed.size(); ++i) {
    const std::size_t length = name_length(typed.substr(i));
    if (length > 0) words.push_back(typed.substr(i, length));
    i += length;
  }
  const std::string joined = text::join(words, "_");
  if (is_attribute) return "+" + joined;
  const std::optional<std::string_view> known = text::nearest(joined, options.known_names);
  return known && !text::equal_ignoring_case(*known, joined) ? std::string{*known} : joined;
}

[[noreturn]] void refuse_name(const SourceText& line, std::string_view name, const ReadOptions& options) {
  if (name.empty() || name == "+") throw Error{line.position_at(name.size()), "a name is missing before `=`"};
  if (name.ends_with('+')) {
    const std::string_view appended_to = text::trim(name.substr(0, name.size() - 1));
    throw Error{line.position_at(name.size() - 1), "there is no `+=`",
                fmt::format("to append, write {}", backquoted(fmt::format("{0} = $({0}) ...", appended_to))),
                2};
  }
  const std::size_t fault = key_length(name, options.dialect);
  const auto is_ascii = [](char c) { return static_cast<unsigned char>(c) < 0x80; };
  const std::string message = text::is_blank(name[fault]) ? "a name cannot hold a blank"
                              : is_ascii(name[fault])
                                  ? "a name cannot hold " + backquoted(name.substr(fault, 1))
                                  : "a name can hold only A to Z, digits, `_` and `.`";
  std::string fix;
  if (name.starts_with("//") || name.starts_with(';')) {
    fix = "a comment begins with `#`";
  } else if (const auto category = after_keyword(name, "use");
             category && !template_names(*category).empty()) {
    fix = "write " + backquoted(fmt::format("{} : ...", name));
  } else if (const auto exported = after_keyword(name, "export"); exported && is_name(*exported)) {
    fix = options.dialect == Dialect::config ? "leave out `export`"
                                             : fmt::format("write `environment = \"{}=...\"`", *exported);
  } else if (name.size() <= longest_name_guessed_at && std::ranges::all_of(name, is_ascii)) {
    fix = "write " + backquoted(likely_name(name, options));
  }
  throw Error{line.position_at(fault), message, fix};
}

/// For a line with no `=`, or with none near its start.
std::string likely_statement(std::string_view word, std::string_view rest, const ReadOptions& options) {
  static constexpr std::string_view directives[] = {"include", "use", "error", "warning"};
  static constexpr std::string_view keywords[] = {"queue", "endif", "else", "elif"};
  static constexpr std::string_view shell_words[] = {"cd", "echo", "export", "module", "source"};
  const auto is_word = [&](std::string_view other) { return text::equal_ignoring_case(word, other); };
  const bool is_known = std::ranges::any_of(options.known_names, is_word);
  if (rest.starts_with(':')) rest = text::trim(rest.substr(1));

  if (word.empty() || word.starts_with("//")) return "a comment begins with `#`";
  if (is_word("use")) return "write `use CATEGORY : template`";
  if (!is_known && std::ranges::any_of(directives, is_word)) {
    return "write " + backquoted(fmt::format("{} : {}", word, rest));
  }
  if (is_word("queue")) return "`queue` belongs in a submit file, and this is read as configuration";
  if (options.dialect != Dialect::config && !is_known) {
    if (is_word("JOB")) return "if this is a DAG, submit it with `condor_submit_dag`";
    if (std::ranges::any_of(shell_words, is_word))
      return "if this is a script, queue it with `qsub` or `roost run`";
  }
  if (const auto keyword = is_known ? std::nullopt : text::nearest(word, keywords)) {
    return fmt::format("did you mean `{}`?", *keyword);
  }
  if (const auto name = text::nearest(word, options.known_names)) {
    return "write " +
           backquoted(fmt::format("{} = {}", is_known ? word : *name, rest.empty() ? "..." : rest));
  }
  return "write `name = value`; if this continues the line above, end that line with `\\`";
}

}  // namespace

std::optional<std::string_view> after_keyword(std::string_view line, std::string_view keyword) {
  if (!text::starts_with_ignoring_case(line, keyword)) return std::nullopt;
  const std::string_view rest = line.substr(keyword.size());
  if (name_length(rest) > 0 || rest.starts_with('$')) return std::nullopt;
  return text::trim(rest);
}

std::optional<Assignment> parse_assignment(std::string_view line, Dialect dialect) {
  const std::string_view name = line.substr(0, key_length(line, dialect));
  const std::string_view rest = text::trim(line.substr(name.size()));
  if (name.empty() || name == "+") return std::nullopt;
  if (rest.starts_with("@=")) return Assignment{name, true, without_comment(text::trim(rest.substr(2)))};
  if (rest.starts_with('=') || (rest.starts_with(':') && dialect == Dialect::config)) {
    return Assignment{name, false, text::trim(rest.substr(1))};
  }
  return std::nullopt;
}

std::optional<Directive> parse_directive(std::string_view line, std::string_view keyword) {
  const std::optional<std::string_view> rest = after_keyword(line, keyword);
  if (!rest) return std::nullopt;
  for (std::size_t i = 0; i < rest->size() && (*rest)[i] != '='; ++i) {
    if ((*rest)[i] == ':') return Directive{text::trim(rest->substr(0, i)), text::trim(rest->substr(i + 1))};
    if ((*rest)[i] == '(') i = std::min(closing(*rest, i), rest->size());
  }
  return std::nullopt;
}

void refuse_line(const SourceText& line, const ReadOptions& options) {
  const std::string_view whole = line.text();
  const std::size_t equals = whole.find('=');
  refuse_lookalikes(line.slice(0, equals));

  const std::string_view word = whole.substr(0, key_length(whole, options.dialect));
  const std::string_view rest = text::trim(whole.substr(word.size()));
  const std::string_view name = text::trim(whole.substr(0, equals));
  // In `arguments -n=3` and `requirements (Arch == "X")` the `=` belongs to the value.
  const bool is_in_value =
      rest.starts_with(':') ||
      (rest.size() + word.size() < whole.size() && name_length(rest) == 0 && !rest.starts_with("+=")) ||
      whole.substr(std::min(equals, whole.size())).starts_with("==");
  if (equals != npos && (name.empty() || !is_in_value)) refuse_name(line, name, options);

  throw Error{line.position_at(word.size()),
              word.empty() ? "this line is not a statement" : "expected `=` after " + backquoted(word),
              likely_statement(word, rest, options)};
}

}  // namespace roost::macro

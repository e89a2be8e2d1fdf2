// A job's arguments, environment and owner. In version 1 of HTCondor's formats, blanks part arguments and
// semicolons part variables; in version 2, blanks part both, and single quotes group.

#include <pwd.h>

#include <algorithm>
#include <map>

#include "classad/function.h"
#include "text/grouped_words.h"
#include "text/strings.h"

namespace roost::classad {
namespace {

using Words = std::vector<std::string>;
using Environment = std::map<std::string, std::string>;

constexpr std::string_view word_breaks = " \t\r\n";

constexpr auto breaks_words = text::GroupedWords::separates;

/// Nothing if a quote is left open.
std::optional<Words> split_words(std::string_view line, int version, Budget& budget) {
  Words words;
  const auto add = [&](std::string word) {
    budget.spend_steps(1);
    words.push_back(std::move(word));
  };
  if (version == 1) {
    for (std::size_t at = 0; (at = line.find_first_not_of(word_breaks, at)) != std::string_view::npos;
         at += words.back().size())
      add(std::string{line.substr(at, line.find_first_of(word_breaks, at) - at)});
    return words;
  }
  text::GroupedWords reader{line};
  while (std::optional<std::string> word = reader.next()) add(std::move(*word));
  return reader.is_left_open() ? std::nullopt : std::optional{std::move(words)};
}

/// Quotes only the runs of characters that need it.
std::string quoted_word(std::string_view word) {
  if (word.empty()) return "''";
  std::string quoted;
  bool in_quotes = false;
  for (const char c : word) {
    const bool needs_quotes = c == '\'' || breaks_words(c);
    if (std::exchange(in_quotes, needs_quotes) != needs_quotes) quoted += '\'';
    quoted.append(c == '\'' ? 2 : 1, c);
  }
  return in_quotes ? quoted + '\'' : quoted;
}

std::optional<int> format_version(const Call& call) {
  if (call.size() < 2 || call[1] == 2) return 2;
  return call[1] == 1 ? std::optional{1} : std::nullopt;
}

Value list_to_arguments(const Call& call) {
  const auto version = format_version(call);
  if (!version || !call[0].is_list()) return Value::error();
  Words words;
  for (const Value& item : *call[0].as_list()) {
    const auto* word = item.as_string();
    if (!word || (version == 1 && std::ranges::any_of(*word, breaks_words))) return Value::error();
    words.push_back(version == 1 ? *word : quoted_word(*word));
  }
  return text::join(words, " ");
}

Value arguments_to_list(const Call& call) {
  const auto version = format_version(call);
  const auto words =
      version && call[0].is_string() ? split_words(call.string(0), *version, call.budget()) : std::nullopt;
  return words ? Value{std::vector<Value>(words->begin(), words->end())} : Value::error();
}

bool assign(Environment& environment, std::string_view assignment) {
  const std::size_t equals = assignment.find('=');
  if (equals == 0 || equals == std::string_view::npos) return false;
  environment[std::string{assignment.substr(0, equals)}] = assignment.substr(equals + 1);
  return true;
}

std::string in_version_2(const Environment& environment) {
  Words words;
  for (const auto& [name, value] : environment)
    words.push_back(quoted_word(std::string{name}.append("=").append(value)));
  return text::join(words, " ");
}

Value convert_environment(const Call& call) {
  std::string_view rest = call.string(0);
  // A leading bar announces itself as the separator.
  const std::string_view separators = rest.starts_with('|') ? "|\n" : ";\n";
  Environment environment;
  while (!rest.empty()) {
    call.budget().spend_steps(1);
    rest.remove_prefix(std::min(rest.find_first_not_of(word_breaks), rest.size()));
    const std::string_view entry = rest.substr(0, rest.find_first_of(separators));
    if (!entry.empty() && !assign(environment, entry)) return Value::error();
    rest.remove_prefix(std::min(entry.size() + 1, rest.size()));
  }
  return in_version_2(environment);
}

Value merge_environments(const Call& call) {
  Environment environment;
  for (const Value& argument : call.values) {
    if (argument.is_undefined()) continue;
    const auto words =
        argument.is_string() ? split_words(*argument.as_string(), 2, call.budget()) : std::nullopt;
    if (!words) return Value::error();
    for (const std::string& word : *words) {
      if (!assign(environment, word)) return Value::error();
    }
  }
  return in_version_2(environment);
}

std::optional<std::string> home_of(const std::string& user) {
  std::vector<char> buffer(16 << 10);
  passwd entry{};
  passwd* found = nullptr;
  ::getpwnam_r(user.c_str(), &entry, buffer.data(), buffer.size(), &found);
  return found ? std::optional<std::string>{found->pw_dir} : std::nullopt;
}

Value user_home(const Call& call) {
  if (call[0].is_string() && call.evaluator.context().may_look_up_users) {
    call.budget().spend_steps(1000);
    if (auto home = home_of(*call[0].as_string())) return std::move(*home);
  }
  if (call.size() == 2 && call[1].is_string() && !call.string(1).empty()) return call[1];
  return call[0].is_string() ? Value{} : unusable(call[0]);
}

/// roost has no map files, so every look-up misses and gives the default.
Value user_map(const Call& call) {
  if (call[0].is_error() || call[1].is_error()) return Value::error();
  return call.size() == 4 ? call[3] : Value{};
}

constexpr Function functions[] = {
    {"listToArgs", 1, 2, Takes::anything, list_to_arguments},
    {"argsToList", 1, 2, Takes::anything, arguments_to_list},
    {"envV1ToV2", 1, 1, Takes::strings, convert_environment},
    {"mergeEnvironment", 0, any_number, Takes::anything, merge_environments},
    {"userHome", 1, 2, Takes::anything, user_home},
    {"userMap", 2, 4, Takes::anything, user_map},
};

}  // namespace

std::span<const Function> job_functions() { return functions; }

}  // namespace roost::classad

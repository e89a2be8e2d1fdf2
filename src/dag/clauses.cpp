#include "dag/clauses.h"

#include <fmt/core.h>

#include "text/strings.h"

namespace roost::dag {
namespace {

constexpr int highest_status = 255;

bool is_name_character(char c) { return text::is_letter(c) || text::is_digit(c) || c == '_' || c == '.'; }

/// Takes `name =`, and leaves a `+` at the start of the name.
std::string_view take_name(Words& words) {
  const std::string_view all = words.rest();
  const std::size_t start = all.starts_with('+') ? 1 : 0;
  std::size_t end = start;
  while (end < all.size() && is_name_character(all[end])) ++end;
  if (end == start) words.fail_syntax(words.peek(), "a name of letters, digits and `_` must come here");
  words.skip(end);
  const std::string_view name = all.substr(0, end);
  if (!words.rest().starts_with('='))
    words.fail_syntax(words.rest().substr(0, 1), fmt::format("`=` must follow {}", macro::backquoted(name)));
  words.skip(1);
  return name;
}

/// `\"` is a quote and `\\` a backslash. Any other backslash stands for itself.
bool begins_escape(std::string_view text, std::size_t at) {
  return text[at] == '\\' && at + 1 < text.size() && (text[at + 1] == '"' || text[at + 1] == '\\');
}

std::string unescaped(std::string_view typed) {
  std::string value;
  for (std::size_t at = 0; at < typed.size(); ++at) {
    if (begins_escape(typed, at)) ++at;
    value += typed[at];
  }
  return value;
}

/// What stands between the quotes.
std::string_view take_value(Words& words) {
  const std::string_view all = words.rest();
  if (!all.starts_with('"')) words.fail_syntax(words.peek(), "a value must stand in double quotes");
  for (std::size_t at = 1; at < all.size(); ++at) {
    if (all[at] == '"') {
      words.skip(at + 1);
      return all.substr(1, at - 1);
    }
    if (begins_escape(all, at)) ++at;
  }
  words.fail(all.substr(0, 1), "this double quote is never closed",
             R"(inside a value, write `\"` for a double quote and `\\` for a backslash)");
}

/// Takes PREPEND or APPEND, if one is there.
std::optional<bool> take_is_appended(Words& words) {
  if (words.take("PREPEND")) return false;
  return words.take("APPEND") ? std::optional{true} : std::nullopt;
}

Property read_variables(Words& words) {
  const std::string_view node = words.word("the node");
  take_is_appended(words);
  do {
    const std::string_view name = take_name(words);
    if (text::starts_with_ignoring_case(name, "queue"))
      words.fail(name, "a variable's name cannot begin with `queue`");
    take_value(words);
  } while (!words.at_end());
  return {node, [line = words.line()](Node& each) { each.variable_lines.push_back(line); }, sizeof(Line)};
}

Property read_script(Words& words, Store& store) {
  Script script;
  if (words.take("DEFER")) {
    const int status = words.number("the exit status");
    script.deferral = {status, std::chrono::seconds{words.number("the delay", 0)}};
  }
  if (words.take("DEBUG")) {
    script.debug_file = words.path("the file");
    const std::string_view streams = words.word("STDOUT, STDERR or ALL");
    script.keeps_output = is_keyword(streams, "STDOUT") || is_keyword(streams, "ALL");
    script.keeps_error = is_keyword(streams, "STDERR") || is_keyword(streams, "ALL");
    if (!script.keeps_output && !script.keeps_error)
      words.fail_syntax(streams, "STDOUT, STDERR or ALL must come here");
  }
  const auto place = words.take("PRE")    ? &Node::pre
                     : words.take("POST") ? &Node::post
                     : words.take("HOLD") ? &Node::hold
                                          : nullptr;
  if (place == nullptr) words.fail_syntax(words.peek(), "PRE, POST or HOLD must come here");
  const std::string_view node = words.word("the node");
  script.words.emplace_back(words.path("the program"));
  for (const std::string_view word : text::split(words.rest(), text::blanks)) script.words.emplace_back(word);
  words.skip(words.rest().size());
  return {node, [place, shared = &store.scripts.emplace_back(std::move(script))](Node& each) {
            each.*place = shared;
          }};
}

Property read_numbers(Keyword keyword, Words& words) {
  const std::string_view node = words.word("the node");
  if (keyword == Keyword::priority)
    return {node, [priority = words.number("the priority")](Node& each) { each.priority = priority; }};
  if (keyword == Keyword::pre_skip) {
    const int status = words.number("the exit status", 1, highest_status);
    return {node, [status](Node& each) { each.pre_skip = status; }};
  }
  if (keyword == Keyword::abort_dag_on) {
    Node::Abort abort{words.number("the exit status")};
    if (words.take("RETURN")) abort.returns = words.number("the status to return", 0, highest_status);
    return {node, [abort](Node& each) { each.abort = abort; }};
  }
  const auto retries = static_cast<std::uint32_t>(words.number("the count of retries", 0));
  std::optional<int> unless_exit;
  if (words.take("UNLESS-EXIT")) unless_exit = words.number("the exit status");
  return {node, [retries, unless_exit](Node& each) {
            each.retries = retries;
            if (unless_exit) each.unless_exit = unless_exit;
          }};
}

void read_attribute(Words& words, Dag& dag) {
  std::string_view name = take_name(words);
  if (name.starts_with('+')) name.remove_prefix(1);
  const std::string_view value = words.rest();
  if (value.empty()) words.fail_syntax(value, "the expression is missing");
  dag.attributes.emplace_back(name, value);
  words.skip(value.size());
}

void read_environment(Words& words, Dag& dag) {
  const bool inherits = words.take("GET");
  if (!inherits && !words.take("SET")) words.fail_syntax(words.peek(), "GET or SET must come here");
  const std::string_view list = words.rest();
  if (list.empty()) words.fail_syntax(list, "the variables are missing");
  words.skip(list.size());
  if (inherits) {
    for (const std::string_view name : text::split(list)) dag.inherited_variables.emplace_back(name);
  } else if (const auto faulty = add_assignments(list, dag.environment)) {
    words.fail_syntax(*faulty, fmt::format("{} is not NAME=VALUE", macro::backquoted(*faulty)));
  }
}

DotFile read_dot_file(Words& words) {
  DotFile file{std::string{words.path("the file")}};
  for (;;) {
    const std::string_view word = words.peek();
    if (words.take("UPDATE") || words.take("DONT-UPDATE")) {
      file.is_updated = is_keyword(word, "UPDATE");
    } else if (words.take("OVERWRITE") || words.take("DONT-OVERWRITE")) {
      file.is_overwritten = is_keyword(word, "OVERWRITE");
    } else if (words.take("INCLUDE")) {
      file.header = words.path("the header file");
    } else {
      return file;
    }
  }
}

StatusFile read_status_file(Words& words) {
  StatusFile file{std::string{words.path("the file")}};
  while (!words.at_end()) {
    if (words.take("ALWAYS-UPDATE")) {
      file.is_always_updated = true;
    } else {
      file.least_interval = std::chrono::seconds{words.number("the time between updates", 0)};
    }
  }
  return file;
}

}  // namespace

Property read_property(Keyword keyword, Words& words, Store& store) {
  if (keyword == Keyword::vars) return read_variables(words);
  return keyword == Keyword::script ? read_script(words, store) : read_numbers(keyword, words);
}

void add_variables(const Line& line, const Settings& settings, std::vector<Variable>& variables) {
  Words words{line, {}};
  words.next();
  const bool is_appended = take_is_appended(words).value_or(settings.appends_variables);
  while (!words.at_end()) {
    const std::string_view name = take_name(words);
    variables.push_back({name.starts_with('+') ? fmt::format("My.{}", name.substr(1)) : std::string{name},
                         unescaped(take_value(words)), is_appended});
  }
}

void read_dag_setting(Keyword keyword, Words& words, Dag& dag) {
  const auto is_first = [&](bool was_given) {
    if (was_given)
      add_warning(dag.warnings,
                  words.warning(words.keyword(), "a DAG has one such file, so this is ignored"));
    return !was_given;
  };
  if (keyword == Keyword::set_job_attr) {
    read_attribute(words, dag);
  } else if (keyword == Keyword::env) {
    read_environment(words, dag);
  } else if (keyword == Keyword::dot) {
    dag.dot_file = read_dot_file(words);
  } else if (keyword == Keyword::node_status_file) {
    const StatusFile file = read_status_file(words);
    if (is_first(dag.status_file.has_value())) dag.status_file = file;
  } else {
    const std::string_view path = words.path("the file");
    if (is_first(!dag.jobstate_log.empty())) dag.jobstate_log = path;
  }
}

}  // namespace roost::dag

#include "macro/conditional.h"

#include <algorithm>
#include <compare>
#include <optional>

#include <fmt/core.h>

#include "macro/expand.h"
#include "macro/limits.h"
#include "macro/lines.h"
#include "macro/reference.h"
#include "macro/statement.h"
#include "macro/templates.h"
#include "model/version.h"
#include "text/strings.h"

namespace roost::macro {
namespace {

std::optional<bool> constant(std::string_view word) {
  if (const std::optional<bool> truth = parse_boolean(word)) return truth;
  if (word.empty() || text::is_letter(word.back())) return std::nullopt;  // Not `inf` or `nan`.
  const std::optional<double> number = text::to_number<double>(word);
  return number ? std::optional{*number != 0} : std::nullopt;
}

std::optional<bool> is_defined(std::string_view name, Scope& scope) {
  if (const std::optional<std::string_view> use = after_keyword(name, "use"); use && !use->empty()) {
    const std::size_t colon = std::min(use->find(':'), use->size());
    const std::vector<std::string_view> names = template_names(text::trim(use->substr(0, colon)));
    const std::string_view wanted = text::trim(use->substr(std::min(colon + 1, use->size())));
    return std::ranges::any_of(names, [&](auto each) { return wanted.empty() || NameEqual{}(each, wanted); });
  }
  if (name.empty()) return false;
  if (!is_name(name) && !constant(name)) return std::nullopt;
  const std::optional<Macro> macro = scope.find(name);
  // A constant is what `defined $(name)` leaves of a macro that holds one.
  return macro ? !macro->text.empty() : constant(name).has_value();
}

/// Only as many parts count as are given, so 25.7.2 is equal to 25.7.
std::optional<bool> version_is(std::string_view comparison) {
  const std::string_view operation = comparison.substr(0, comparison.find_first_not_of("<>=!"));
  const std::vector<std::string_view> given = text::split(comparison.substr(operation.size()), ".vV");
  const std::vector<std::string_view> ours = text::split(condor_version, ".");
  if (given.empty()) return std::nullopt;

  std::strong_ordering order = std::strong_ordering::equal;
  for (std::size_t i = 0; i < given.size(); ++i) {
    const std::optional<int> part = text::to_number<int>(given[i]);
    if (!part) return std::nullopt;
    if (std::is_eq(order) && i < ours.size()) order = text::to_number<int>(ours[i]).value_or(0) <=> *part;
  }
  if (operation == "==" || operation == "=") return std::is_eq(order);
  if (operation == "!=") return std::is_neq(order);
  if (operation == "<") return std::is_lt(order);
  if (operation == "<=") return std::is_lteq(order);
  if (operation == ">") return std::is_gt(order);
  if (operation == ">=") return std::is_gteq(order);
  return std::nullopt;
}

std::optional<bool> truth_of(std::string_view condition, Scope& scope) {
  if (condition.empty()) return false;
  if (const auto name = after_keyword(condition, "defined")) return is_defined(*name, scope);
  if (const auto comparison = after_keyword(condition, "version")) return version_is(*comparison);
  return constant(condition);
}

std::string likely_fix(std::string_view typed, std::string_view condition) {
  if (after_keyword(condition, "defined")) return "write `if defined NAME`, and nest an `if` for each name";
  if (after_keyword(condition, "version")) return "compare it as in `if version >= 24.0`";
  if (is_name(typed)) return fmt::format("write `if defined {0}`, or `if $({0})` for its value", typed);
  if (is_name(condition)) return "a condition must come to true, false, yes, no or a number";
  return fmt::format("to test an expression, write {}", backquoted(fmt::format("if $INT({})", typed)));
}

}  // namespace

bool Conditionals::holds(const SourceText& condition) {
  if (condition.text().empty()) throw Error{condition.position_at(0), "a condition is missing here"};
  const std::string expanded = expand(condition, scope_, table_);
  std::string_view simple = text::trim(without_comment(expanded));
  const bool negated = simple.starts_with('!');
  if (negated) simple = text::trim(simple.substr(1));
  if (const std::optional<bool> truth = truth_of(simple, scope_)) return *truth != negated;

  refuse_lookalikes(condition);
  throw Error{condition.position_at(0), backquoted(expanded) + " is not a condition",
              likely_fix(condition.text(), simple), condition.text().size()};
}

Conditionals::If& Conditionals::innermost(const SourceText& line, std::string_view keyword) {
  if (open_.empty()) {
    throw Error{
        line.position_at(0), fmt::format("`{}` without an `if` before it", keyword), {}, keyword.size()};
  }
  if (open_.back().has_else && keyword != "endif") {
    throw Error{
        line.position_at(0),
        fmt::format("`{}` after the `else` of the `if` on line {}", keyword, open_.back().position.line()),
        "is an `endif` missing?", keyword.size()};
  }
  return open_.back();
}

void Conditionals::open(const SourceText& line, std::string_view condition) {
  if (open_.size() == max_if_depth) {
    throw Error{line.position_at(0), fmt::format("`if` is nested deeper than the limit of {}", max_if_depth)};
  }
  open_.push_back({line.position_at(0), active() ? State::seeking : State::done});
  branch(open_.back(), line, condition);
}

void Conditionals::branch(If& block, const SourceText& line, std::string_view condition) {
  if (block.state != State::seeking) {
    block.state = State::done;
  } else if (holds(line.slice(without_comment(condition)))) {
    block.state = State::taking;
  }
}

bool Conditionals::follow(const SourceText& line) {
  if (line.text()[name_length(line.text())] == '=') return false;  // `else=1` defines a macro.
  if (const auto condition = after_keyword(line.text(), "if")) {
    open(line, *condition);
    return true;
  }
  const auto after_else = after_keyword(line.text(), "else");
  if (const auto condition =
          after_else ? after_keyword(*after_else, "if") : after_keyword(line.text(), "elif")) {
    branch(innermost(line, "elif"), line, *condition);
    return true;
  }
  const auto rest = after_else ? after_else : after_keyword(line.text(), "endif");
  if (!rest) return false;

  If& block = innermost(line, after_else ? "else" : "endif");
  if (after_else) {
    block.has_else = true;
    block.state = block.state == State::seeking ? State::taking : State::done;
  } else {
    open_.pop_back();
  }
  if (!without_comment(*rest).empty()) {
    warnings_.push_back({Severity::warning, line.position_at(line.offset_of(*rest)), "this text is ignored",
                         "put `#` before a comment", rest->size()});
  }
  return true;
}

}  // namespace roost::macro

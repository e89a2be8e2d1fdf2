// Matching and replacing with regular expressions.

#include "classad/function.h"
#include "classad/pattern.h"
#include "text/strings.h"

namespace roost::classad {
namespace {

Value matches(const Call& call) {
  const auto pattern = Pattern::compile(call.string(0), call.string(2), call.budget());
  return pattern ? Value{pattern->search(call.string(1)).has_value()} : Value::error();
}

/// Undefined if nothing matches and some item is undefined.
Value any_item_matches(const Call& call) {
  if (!call[0].is_string() || !call[1].is_list() || (call.size() == 3 && !call[2].is_string()))
    return Value::error();
  const auto pattern = Pattern::compile(call.string(0), call.string(2), call.budget());
  Value otherwise = false;
  for (const Value& item : *call[1].as_list()) {
    if (item.is_undefined()) {
      otherwise = item;
    } else if (!pattern || !item.is_string()) {
      return Value::error();
    } else if (pattern->search(*item.as_string())) {
      return true;
    }
  }
  return otherwise;
}

/// Appends `replacement` with `\0` to `\9` filled in. False if it names a group that the pattern lacks.
bool expand(std::string_view replacement, const Pattern::Match& match, std::string& out, Budget& budget) {
  budget.spend_bytes(replacement.size());
  for (std::size_t at = 0; at < replacement.size(); ++at) {
    if (replacement[at] != '\\' || at + 1 == replacement.size() || !text::is_digit(replacement[at + 1])) {
      out += replacement[at];
      continue;
    }
    const auto group = static_cast<std::size_t>(replacement[++at] - '0');
    if (group >= match.groups.size()) return false;
    budget.spend_bytes(match.groups[group].size());
    out += match.groups[group];
  }
  return true;
}

/// Option f keeps the text around the matches, and option g goes on after the first.
Value substitute(const Call& call, std::string options) {
  options += call.string(3);
  const bool keeps_rest = options.find('f') != std::string::npos;
  const bool repeats = options.find('g') != std::string::npos;
  const auto pattern = Pattern::compile(call.string(0), options, call.budget());
  if (!pattern) return Value::error();

  const std::string_view subject = call.string(1);
  std::string result;
  std::size_t done = 0;
  while (const auto match = pattern->search(subject, done)) {
    if (repeats && match->end <= match->begin) return Value::error();  // It would match here for ever.
    if (keeps_rest) result += subject.substr(done, match->begin - done);
    if (!expand(call.string(2), *match, result, call.budget())) return Value::error();
    done = match->end;
    if (!repeats) break;
  }
  if (keeps_rest) result += subject.substr(done);
  return result;
}

constexpr Function functions[] = {
    {"regexp", 2, 3, Takes::strings, matches},
    {"regexpMember", 2, 3, Takes::defined, any_item_matches},
    {"regexps", 3, 4, Takes::strings, [](const Call& call) { return substitute(call, ""); }},
    {"replace", 3, 4, Takes::strings, [](const Call& call) { return substitute(call, "f"); }},
    {"replaceAll", 3, 4, Takes::strings, [](const Call& call) { return substitute(call, "fg"); }},
};

}  // namespace

std::span<const Function> regexp_functions() { return functions; }

}  // namespace roost::classad

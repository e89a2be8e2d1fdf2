#include "config/name_pattern.h"

#include "classad/pattern.h"
#include "macro/diagnostic.h"

namespace roost::config {

std::optional<NamePattern> NamePattern::compile(std::string_view pattern, bool ignore_case) {
  NamePattern result;
  result.source_ = pattern;
  result.options_ = ignore_case ? "i" : "";
  try {
    classad::Budget budget;
    if (classad::Pattern::compile(pattern, result.options_, budget)) return result;
    return std::nullopt;
  } catch (const classad::OverBudget&) {
    return std::nullopt;
  }
}

bool NamePattern::matches(std::string_view name) const {
  try {
    classad::Budget budget;  // Each name has its own. The compiled pattern is cached.
    return classad::Pattern::compile(source_, options_, budget)->search(name).has_value();
  } catch (const classad::OverBudget&) {
    throw macro::Error{{}, "the pattern " + macro::backquoted(source_) + " takes too long to match"};
  }
}

}  // namespace roost::config

#include "config/name_pattern.h"

namespace roost::config {

std::optional<NamePattern> NamePattern::compile(const std::string& pattern, bool ignore_case) {
  auto compiled = std::make_unique<regex_t>();
  const int flags = REG_EXTENDED | REG_NOSUB | (ignore_case ? REG_ICASE : 0);
  if (::regcomp(compiled.get(), pattern.c_str(), flags) != 0) return std::nullopt;

  NamePattern result;
  result.compiled_ = {compiled.release(), [](regex_t* regex) {
                        ::regfree(regex);
                        delete regex;
                      }};
  return result;
}

bool NamePattern::matches(const std::string& name) const {
  return ::regexec(compiled_.get(), name.c_str(), 0, nullptr, 0) == 0;
}

}  // namespace roost::config

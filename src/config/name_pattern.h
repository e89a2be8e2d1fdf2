#pragma once

#include <regex.h>

#include <memory>
#include <optional>
#include <string>

namespace roost::config {

/// A POSIX extended regular expression, for names of files or of macros.
class NamePattern {
 public:
  /// Nothing if it is not well formed.
  static std::optional<NamePattern> compile(const std::string& pattern, bool ignore_case = false);

  /// Anywhere in the name.
  bool matches(const std::string& name) const;

 private:
  std::shared_ptr<regex_t> compiled_;
};

}  // namespace roost::config

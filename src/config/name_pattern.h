#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace roost::config {

/// A Perl-compatible regular expression, for names of files or of macros.
class NamePattern {
 public:
  /// Nothing if it is not well formed.
  static std::optional<NamePattern> compile(std::string_view pattern, bool ignore_case = false);

  /// Anywhere in the name. Throws if the pattern backtracks without end.
  bool matches(std::string_view name) const;

 private:
  std::string source_;
  std::string_view options_;
};

}  // namespace roost::config

#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace roost::text {

/// Reads HTCondor's form of a command line: blanks part words, single quotes group, and two single quotes
/// within a group stand for one.
class GroupedWords {
 public:
  static constexpr bool separates(char c) { return c == ' ' || c == '\t' || c == '\r' || c == '\n'; }

  explicit GroupedWords(std::string_view text) : rest_{text} {}

  std::optional<std::string> next();

  /// Whether a group was never closed, and so ran to the end.
  bool is_left_open() const { return in_group_; }

 private:
  std::string_view rest_;
  bool in_group_ = false;
};

}  // namespace roost::text

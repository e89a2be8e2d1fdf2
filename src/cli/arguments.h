#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <span>
#include <stdexcept>
#include <string_view>
#include <vector>

#include "cli/command.h"
#include "text/quantities.h"

namespace roost::cli {

/// A command line, checked against its command's flags. No word is ever split, joined or unquoted, and flags
/// cannot be abbreviated: a later release may add one that begins alike. The words must outlive it.
class Arguments {
 public:
  struct Use {
    std::string_view flag, value;
  };

  /// Throws for an unknown flag, a missing value, or operands where the command takes none.
  Arguments(const Command& command, std::span<const std::string_view> words);

  const Command& command() const { return command_; }
  bool wants_help() const { return wants_help_; }
  const std::vector<std::string_view>& operands() const { return operands_; }
  /// The last of them, which follow a `--`.
  std::span<const std::string_view> after_dashes() const {
    return std::span{operands_}.subspan(operands_before_dashes_.value_or(operands_.size()));
  }
  /// In the order typed, one for each value.
  const std::vector<Use>& uses() const { return uses_; }

  /// These go by the flag's last use, and throw if its value is not of the kind.
  bool has(std::string_view flag) const { return value(flag).has_value(); }
  std::optional<std::string_view> value(std::string_view flag) const;
  std::optional<std::int32_t> number(std::string_view flag, std::int32_t least) const;
  /// This and the next insist on a unit, since people from different schedulers would assume different ones.
  std::optional<std::int64_t> size(std::string_view flag, text::SizeUnit unit) const;
  std::optional<std::chrono::seconds> duration(std::string_view flag) const;

  void forbid_together(std::string_view flag, std::string_view other) const;

  /// An error that ends by pointing to the command's help.
  std::runtime_error misuse(std::string_view message) const;

 private:
  using Words = std::span<const std::string_view>;

  /// Returns the words that are left.
  Words take_flag(std::string_view word, Words rest);
  const Flag& find_flag(std::string_view typed) const;

  const Command& command_;
  std::vector<Use> uses_;
  std::vector<std::string_view> operands_;
  std::optional<std::size_t> operands_before_dashes_;
  bool wants_help_ = false;
};

/// The `run` of a command that is a program of its own, roost-NAME, so that its libraries do not slow the
/// start of the others.
int hand_over(const Arguments& arguments);

/// "--FLAG takes WANTED, not `VALUE`"
std::runtime_error bad_value(std::string_view flag, std::string_view value, std::string_view wanted);

/// The user's word, fit for a message.
std::string quote(std::string_view word);

}  // namespace roost::cli

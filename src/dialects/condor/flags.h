#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

// Command lines in HTCondor's style: `-constraint X`, `--constraint X`, `-const X`, `-af:jh A B`.
namespace roost::condor {

/// A row of a command's table: `{"constraint", 3, "<expr>", "Only jobs for which it is true"}`.
struct Flag {
  std::string_view name;
  /// The fewest letters that stand for it. Where two rows fit, a whole name wins, and then the earlier row.
  std::size_t shortest = 1;
  /// Its values, as -help shows them. `<a> <b>` takes two words, whatever they are; `<a>...` takes one or
  /// more, up to the next flag; `[<a>]` takes the next word unless that is a flag.
  std::string_view values = {};
  /// Empty keeps the row out of -help.
  std::string_view help = {};
  /// What may follow a colon, as -help shows it. Empty if nothing may. The command checks what did.
  std::string_view modifiers = {};
  std::string_view alias_of = {};
  std::string_view why_unsupported = {};
};

/// Another name for the row `target`, under whose name it is reported.
constexpr Flag alias(std::string_view name, std::size_t shortest, std::string_view target) {
  return {.name = name, .shortest = shortest, .alias_of = target};
}

/// One of HTCondor's flags that roost refuses: "-spool is not supported: " and then `why`.
constexpr Flag unsupported(std::string_view name, std::size_t shortest, std::string_view why) {
  return {.name = name, .shortest = shortest, .why_unsupported = why};
}

/// One table out of several, for rows that commands share.
template <std::size_t... Sizes>
constexpr std::array<Flag, (Sizes + ...)> joined(const std::array<Flag, Sizes>&... tables) {
  std::array<Flag, (Sizes + ...)> all;
  auto end = all.begin();
  ((end = std::copy(tables.begin(), tables.end(), end)), ...);
  return all;
}

struct Usage {
  std::string_view program;
  std::string_view synopsis;  ///< What follows the program's name in -help. May run over several lines.
  std::span<const Flag> flags;
  bool ignores_case = false;   ///< The rows' names are then in lower case.
  bool takes_command = false;  ///< All words from the first operand on are then operands.
};

struct UsageError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// A flag with its values, or an operand.
struct Argument {
  std::string_view flag;  ///< The row's whole name. Empty for an operand.
  std::string_view modifiers;
  std::vector<std::string_view> values;  ///< An operand is its own one value.

  bool is_operand() const { return flag.empty(); }
  std::string_view value() const { return values.empty() ? std::string_view{} : values.front(); }
  /// Throws UsageError unless the value is a whole number of at least `least`.
  std::int64_t number(std::int64_t least = 0) const;
};

class CommandLine {
 public:
  /// Returns nothing if it has answered -help or -version, which every command takes. Throws UsageError.
  /// `-` and `-5` are operands, and so is everything after `--`.
  static std::optional<CommandLine> parse(const Usage& usage, std::span<const std::string_view> words);

  /// In the order typed.
  const std::vector<Argument>& arguments() const { return arguments_; }
  std::vector<std::string_view> operands() const;

  /// The last use of the flag, or null. Asking for a name that is not in the table aborts.
  const Argument* find(std::string_view flag) const;
  bool has(std::string_view flag) const { return find(flag) != nullptr; }
  std::optional<std::string_view> value(std::string_view flag) const;
  std::optional<std::int64_t> number(std::string_view flag, std::int64_t least = 0) const;
  /// The values of all its uses.
  std::vector<std::string_view> values(std::string_view flag) const;

 private:
  explicit CommandLine(std::span<const Flag> flags) : flags_{flags} {}

  std::span<const Flag> flags_;
  std::vector<Argument> arguments_;
};

std::string help_text(const Usage& usage);

struct Platform {
  std::string arch, system;
};
Platform platform();

/// The two lines of condor_version, each with its newline.
std::string version_text();

}  // namespace roost::condor

#pragma once

#include <optional>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

// Command lines in Grid Engine's style: whole words after one dash, which are neither joined nor shortened.
namespace roost::gridengine {

/// Printed as it is, without the program's name, since tools look for Grid Engine's exact words.
struct Refusal : std::runtime_error {
  explicit Refusal(const std::string& words, int exit_status = 1)
      : runtime_error{words}, status{exit_status} {}

  int status;
};

struct Flag {
  /// With its dash.
  std::string_view name;
  /// As help shows it. `<a>` takes the next word, `[<a>]` takes it unless it is a flag, and `<a>...` takes
  /// all words up to the next flag. `<a> <b>` takes two, and `[a|b] <c>` two if the first is one of those.
  std::string_view value;
  std::string_view help;
};

enum class Operands { none, anywhere, end_the_flags };

struct Usage {
  std::string_view program, summary;
  std::span<const Flag> flags;
  /// As help shows them.
  std::string_view operands = {};
  Operands place = Operands::none;
};

class Flags {
 public:
  struct Use {
    /// Empty for an operand that stands among the flags.
    std::string_view name;
    /// Several words are joined by commas.
    std::string value;
  };

  /// Throws Refusal for any word that the usage has no place for.
  Flags(const Usage& usage, std::span<const std::string_view> words);

  /// Takes over those flags that it does not have itself.
  void add_defaults(const Flags& defaults);

  const std::vector<Use>& uses() const { return uses_; }
  /// The words after `--`, or from the operand that has ended the flags.
  const std::vector<std::string>& rest() const { return rest_; }
  bool has(std::string_view name) const { return value(name).has_value(); }
  /// That of its last use.
  std::optional<std::string_view> value(std::string_view name) const;
  /// What lies between the commas, in all of its uses.
  std::vector<std::string> list(std::string_view name) const;

 private:
  std::vector<Use> uses_;
  std::vector<std::string> rest_;
};

/// Answers -help and --help, or else runs the command. Returns the exit status, or that of a Refusal.
int run_command(const Usage& usage, std::span<const std::string_view> words, int (*run)(const Flags&));

}  // namespace roost::gridengine

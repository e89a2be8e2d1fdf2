#pragma once

#include <span>
#include <string_view>

// A command is a constant that drives parsing, help and suggestions alike. To add one, define it in a file of
// its own and list it in commands.h.
namespace roost::cli {

class Arguments;

struct Flag {
  /// Without its dashes.
  std::string_view name;
  /// As help shows it. Empty for a switch. One that ends in "..." takes every word up to the next flag.
  /// One in brackets may be left out: it follows `=`, or is the next word if that is plainly no operand.
  std::string_view value;
  std::string_view help;
  /// Its short form, if it has one.
  char letter = 0;
  /// What other tools call it, between blanks. These are not accepted, but lead to a suggestion.
  std::string_view elsewhere = {};
  /// Another name that is accepted, which `help` should mention.
  std::string_view alias = {};
  /// Its value is a flag of another program's, so it is the next word, whatever that looks like.
  bool takes_any_word = false;
};

inline constexpr Flag json_flag{"json", "", "Report as JSON"};

struct Example {
  std::string_view line;
  std::string_view purpose;
};

struct Command {
  std::string_view name;
  /// As a flag's.
  std::string_view elsewhere;
  std::string_view summary;
  /// As help shows them. Empty if it takes none.
  std::string_view operands;
  /// The first operand begins another program's command line, so no flag of ours comes after it.
  bool takes_command_line = false;
  /// A paragraph on each line.
  std::string_view description;
  std::span<const Flag> flags;
  std::span<const Example> examples;
  /// Returns the exit status. What it throws is a message for the user.
  int (*run)(const Arguments&) = nullptr;
};

}  // namespace roost::cli

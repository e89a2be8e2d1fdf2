#pragma once

#include <optional>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "dialects/posix/caller.h"

namespace roost::torque {

/// The release of Torque whose manual the commands follow.
inline constexpr std::string_view torque_version = "6.1.3";

/// A command line that cannot be read. Torque's commands exit with 2 for it.
struct UsageError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// Throws "illegal -j value 'y': ADVICE".
[[noreturn]] void refuse_value(std::string_view option, std::string_view value, std::string_view advice);

using posix::warn;

struct Flag {
  char letter;
  std::string value;
};

struct Flags {
  /// In the order given.
  std::vector<Flag> given;
  std::vector<std::string> operands;

  /// The value of the last such flag.
  std::optional<std::string_view> find(char letter) const;
};

/// Reads as GNU getopt does, with its `letters` such as "ab:": flags may be joined, a value may be glued on,
/// and operands may stand anywhere. Throws UsageError; for one of Grid Engine's long flags, which would be
/// misread, it names SGE_ROOT.
Flags read_flags(std::span<const std::string_view> words, std::string_view letters);

struct Usage {
  std::string_view program, letters;
  /// A summary, a paragraph that begins `Usage:` and also follows a UsageError, and the flags.
  std::string_view help;
};

/// Answers --help and --version, or else runs the command. Returns the exit status.
int run_command(const Usage& usage, std::span<const std::string_view> arguments, int (*run)(const Flags&));

}  // namespace roost::torque

#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "dialects/gridengine/flags.h"
#include "dialects/posix/caller.h"
#include "dialects/posix/request.h"

namespace roost::gridengine {

/// A request that is well formed, but cannot be granted. Each command frames it in its own way.
struct Denial : std::runtime_error {
  using std::runtime_error::runtime_error;
};

extern const Usage qsub_usage, qalter_usage, qrsh_usage, qlogin_usage;

/// What the options of `qsub` or `qalter` say, before the pool has been asked.
struct Options {
  /// Its labels are those of attributes.h, and hold most of the options. Its needs are empty.
  posix::Settings settings;
  std::optional<posix::TaskRange> tasks;
  std::map<std::string, std::string> variables;
  std::string directive_prefix = "#$";
  /// The letter of -w.
  char validation = 'n';
  bool exports_all = false, is_binary = false, uses_shell = true, is_held = false;
  bool is_terse = false, is_awaited = false, is_immediate = false, only_verifies = false;
  /// These are for `qrsh` and `qlogin`.
  bool is_interactive = false, is_verbose = false, takes_no_input = false;
  std::optional<bool> wants_terminal;
  /// Sentences on the options that have no effect.
  std::set<std::string> warnings;

  /// Empty if it was not given.
  std::string label(const char* attribute) const;
  bool is_on(const char* attribute) const { return label(attribute) == "y"; }
};

/// For `qrsh` and `qlogin`, these have -b y and -now y.
inline Options default_options(bool is_interactive) {
  return {.is_binary = is_interactive, .is_immediate = is_interactive, .is_interactive = is_interactive};
}

/// Lays the flags of one source, such as a script, over the options so far. Throws Refusal or Denial.
void apply(Options& options, std::span<const Flags::Use> flags, const Usage& usage);

/// Tells of the options that have no effect, or less than they ask for.
void warn_of_unheeded(const Options& options, std::int64_t slots);

/// For -verify, in the layout of `qstat -j`.
void describe(const Options& options, std::span<const std::string> command);

using posix::warn;

/// Parts "name=value". The value is absent without the `=`.
std::pair<std::string_view, std::optional<std::string_view>> split_pair(std::string_view text);

/// The slots that -pe takes: "4", "2-8", "-8", "2-", or a list of those. Empty if the text is none of them.
std::vector<posix::TaskRange> parse_slot_ranges(std::string_view text);

}  // namespace roost::gridengine

#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "dialects/posix/request.h"
#include "dialects/posix/script.h"
#include "dialects/torque/flags.h"
#include "dialects/torque/resources.h"

namespace roost::torque {

inline constexpr std::string_view qsub_letters =
    "a:A:b:c:C:d:D:e:EfF:hi:Ij:J:k:K:l:L:m:M:nN:o:p:P:q:r:S:t:T:u:v:Vw:W:xXz";

/// What the flags of `qsub` or `qalter` have said. A later flag replaces an earlier one.
struct Options {
  /// All but the needs, which come from `resources`.
  posix::Settings settings;
  ResourceList resources;
  /// Those of the job that are no label, as expressions.
  std::map<std::string, std::string> attributes;
  /// -W, by name in lower case.
  std::map<std::string, std::string, std::less<>> extras;
  std::optional<std::string> output, error;
  std::optional<posix::Tasks> tasks;

  // The rest are qsub's alone.
  std::string start_folder, work_folder;
  std::vector<std::string> arguments;
  std::map<std::string, std::string> variables;
  std::optional<std::int64_t> retry_seconds;
  bool exports_all = false, is_held = false, is_quiet = false;
  /// The array is PBS Pro's -J.
  bool is_pro_array = false;
  /// -I, and -x.
  bool is_interactive = false, runs_command = false;

  /// Throws UsageError for a value that is illegal or cannot be honoured.
  void take(const Flag& flag);
  /// The `#PBS` lines of a script, in which it joins those that are continued. Throws std::runtime_error with
  /// the place.
  void take_directives(posix::Script& script, std::string_view prefix);

  /// Empty if it is not given.
  std::string label(const char* attribute) const;
  std::string extra(std::string_view name) const;
};

/// The tasks of -t.
posix::Tasks read_tasks(std::string_view text);

}  // namespace roost::torque

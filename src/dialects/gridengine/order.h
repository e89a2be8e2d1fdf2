#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "client/pool.h"
#include "dialects/gridengine/options.h"
#include "dialects/posix/script.h"

namespace roost::gridengine {

/// All that a call of `qsub`, `condor_qsub`, `qrsh` or `qlogin` gives.
struct Order {
  Options options;
  /// Absent with -b y.
  std::optional<posix::Script> script;
  /// The script or program as it was typed, and its arguments. None in an interactive job is a shell.
  std::vector<std::string> command;
};

/// From the files of defaults, the script's own lines and the flags. Throws Refusal or Denial.
Order read_order(const Flags& flags, const Usage& usage);

/// A command for a shell is named after its first word.
std::string default_name(const Order& order);
/// Those may yet make its program and its folders.
bool waits_for_others(const Options& options);

/// The script that the operands name, or else standard input. Throws Refusal.
posix::Script read_job_script(std::span<const std::string> operands);

/// The words of each of its lines of options, with their place. Throws Refusal.
using Line = std::pair<std::string, std::vector<std::string>>;
std::vector<Line> option_lines(const posix::Script& script, std::string_view prefix);

/// The flags of one such line. Throws Refusal for any other word.
std::vector<Flags::Use> flags_of(const Line& line, const Usage& usage);

/// Queues it. Absent if the options ask only for a report, which is then printed. Throws Denial.
std::optional<protocol::SetInfo> queue(client::Pool& pool, Order& order);

}  // namespace roost::gridengine

#pragma once

#include <array>
#include <string_view>

#include "cli/command.h"

namespace roost::cli {

extern const Command run_command, submit_command, shell_command, attach_command;
extern const Command queue_command, why_command, status_command, show_command, logs_command, wait_command,
    history_command, report_command, gpus_command, usage_command;
extern const Command cancel_command, hold_command, release_command, retry_command;
extern const Command top_command, web_command;
extern const Command simulate_command;
extern const Command doctor_command, drain_command, resume_command, reconfigure_command, stop_command,
    env_command, help_command;
extern const Command nodes_command, invite_command, join_command, leave_command, backup_command,
    restore_command, overflow_command;

struct ListedCommand {
  const Command* command;
  /// The section of `roost help` that begins here.
  std::string_view heading = {};
};

inline constexpr auto commands = std::to_array<ListedCommand>({
    {&run_command, "Start jobs"},
    {&submit_command},
    {&shell_command},
    {&attach_command},
    {&queue_command, "See how they are doing"},
    {&why_command},
    {&show_command},
    {&logs_command},
    {&wait_command},
    {&history_command},
    {&report_command},
    {&cancel_command, "Change them"},
    {&hold_command},
    {&release_command},
    {&retry_command},
    {&status_command, "The pool"},
    {&top_command},
    {&web_command},
    {&gpus_command},
    {&usage_command},
    {&doctor_command},
    {&drain_command},
    {&resume_command},
    {&reconfigure_command},
    {&simulate_command},
    {&stop_command},
    {&env_command},
    {&help_command},
    {&nodes_command, "A cluster"},
    {&invite_command},
    {&join_command},
    {&leave_command},
    {&backup_command},
    {&restore_command},
    {&overflow_command},
});

/// Throws an error that names the nearest command.
const Command& find_command(std::string_view name);

}  // namespace roost::cli

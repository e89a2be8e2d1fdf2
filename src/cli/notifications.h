#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "classad/ad.h"
#include "cli/arguments.h"
#include "config/home.h"
#include "model/ids.h"
#include "submit/command_set.h"

// Notifications, as `roost run` and `roost submit` ask for them and `roost show` tells of them.
namespace roost::cli {

inline constexpr Flag notify_flag{"notify", "[ADDRESS|COMMAND]",
                                  "When all has ended, mail you or this address, or run this command", 0,
                                  "mail email mail-user notify-user notification"};
inline constexpr Flag notify_on_flag{
    "notify-on", "EVENTS", "When to notify, such as failure or start,end (default end)", 0, "mail-type"};
inline constexpr Flag notify_command_flag{"notify-command", "LINE",
                                          "Run this line of shell then, with the news in $ROOST_NOTIFY_TEXT",
                                          0, "notify-cmd hook on-done"};

/// The submit commands that they stand for.
std::vector<submit::CommandSet::Command> notify_commands(const Arguments& arguments);

/// "on end, by mail to ada@lab.example". Empty if the job asks for nothing.
std::string describe_wishes(const classad::Ad& job);

/// The caller's own file of notifications that have failed on this machine.
std::string notify_log(const Home& home);
/// `sent` is for one that had been put off.
enum class NoticeFate { failed, put_off, sent };
void log_notice(const Home& home, SetId set, NoticeFate fate, std::string_view why);
/// Why the latest of the set's has failed, or is still put off. Empty if none has or is.
std::string failed_notice(const Home& home, SetId set);

}  // namespace roost::cli

#include "cli/arguments.h"
#include "cli/commands.h"
#include "cli/users.h"

namespace roost::cli {
namespace {

constexpr Flag flags[] = {
    {"user", "NAME", "List only this user's jobs", 'u', "owner submitter"},
    mine_flag,
    {"filter", "TEXT", "List only jobs with this in their id, user, name, command or node", 0, "search grep"},
    {"sort", "COLUMN", "id, user, name, node, time, cores, memory or gpu", 's', "sort-key order"},
    {"reverse", "", "Reverse the order"},
    {"interval", "TIME", "Between refreshes; 1s unless given", 'd', "delay refresh"},
    {"once", "", "Print the screen as text, and exit", '1', "batch"},
};

constexpr Example examples[] = {
    {"roost top", "See who is using what"},
    {"roost top --mine --sort memory", "Watch your own jobs, the largest first"},
    {"roost top --once > pool.txt", "Keep a copy, to send to somebody"},
};

}  // namespace

constexpr Command top_command{
    .name = "top",
    .elsewhere = "htop nvitop monitor",
    .summary = "Watch the pool live, on a full screen",
    .operands = "",
    .description =
        "Shows each node's cores, memory and GPUs by user, processes outside the queue, running jobs with "
        "what they use of their requests, and waiting sets with their reasons. Without a terminal it prints "
        "that once.\n"
        "The arrows select a job. o opens its output, h holds it, r releases it and c cancels it. / filters, "
        "s sorts, ? lists all keys, and q quits.",
    .flags = flags,
    .examples = examples,
    .run = hand_over,
};

}  // namespace roost::cli

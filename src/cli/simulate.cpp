#include "cli/arguments.h"
#include "cli/commands.h"

namespace roost::cli {
namespace {

constexpr Flag flags[] = {
    {"policy", "NAME", "default; or a yardstick: fcfs (first come, first served) or easy (EASY backfilling)",
     0, "scheduler"},
    {"cpus", "N", "Replay on one node with this many CPUs, in place of the log's MaxProcs", 'c',
     "cores procs"},
    {"nodes", "FILE", "Replay on the nodes that this file describes, a line for each kind"},
    {"node", "LINE", "One such line: 'gpu[1-4] cpus=4 memory=64G gpus=2'. May be repeated"},
    {"history", "", "Replay this pool's finished jobs in place of a log"},
    {"config", "FILE", "A roost.conf to try: its weights, caps, queues, ranks and slots", 0, "conf"},
    {"first-fit", "", "Start each job on the first node that has room, as a yardstick"},
    {"jobs-csv", "FILE", "Write each job's submit, start and end times and its CPUs", 0, "csv output"},
    {"svg", "FILE", "Draw use and waiting over time", 0, "plot chart"},
    json_flag,
};

constexpr Example examples[] = {
    {"roost simulate log.swf.gz --cpus 100 --policy easy", "See what EASY backfilling makes of a log"},
    {"roost simulate --history --config new.conf", "Try new settings on the jobs that this pool has run"},
    {"roost simulate --history --node 'n[1-4] cpus=16 memory=64G' --svg four.svg", "Try four machines"},
};

}  // namespace

constexpr Command simulate_command{
    .name = "simulate",
    .elsewhere = "replay sim",
    .summary = "Try a policy or a set of nodes on past jobs",
    .operands = "[TRACE]",
    .description =
        "Replays jobs through the real scheduler on a simulated clock, and reports how long they waited. "
        "Nothing is run, and the pool is not changed.\n"
        "TRACE is a log in Standard Workload Format, plain or gzipped, or - for standard input.",
    .flags = flags,
    .examples = examples,
    .run = hand_over,
};

}  // namespace roost::cli

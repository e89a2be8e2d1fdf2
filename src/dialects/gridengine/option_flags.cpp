// The flags of `qsub` and its kin.

#include <algorithm>
#include <array>

#include "dialects/gridengine/options.h"

namespace roost::gridengine {
namespace {

constexpr auto common_flags = std::to_array<Flag>({
    {"-N", "<name>", "The job's name"},
    {"-l", "<resource=value,...>", "Ask for resources, such as h_rt=1:00:00,h_vmem=2G,gpu=1"},
    {"-pe", "<name> <slots>", "Ask for several cores: smp 4 on one node, or mpi 32 on as many as it takes"},
    {"-q", "<queue[@host],...>", "The queues that it may run in"},
    {"-masterq", "<queue[@host],...>", "The queues that its script may run in"},
    {"-soft", "", "The -l and -q that follow are preferences"},
    {"-hard", "", "They are requirements again"},
    {"-hold_jid", "<job,...>", "Wait until these jobs have ended: ids, names or patterns"},
    {"-hold_jid_ad", "<job,...>", "Each task waits for its counterpart in these arrays"},
    {"-tc", "<count>", "Run at most this many tasks at once"},
    {"-a", "<time>", "Start no sooner than [[CC]YY]MMDDhhmm[.SS]"},
    {"-p", "<priority>", "Its place among your own jobs, from -1023 to 1024"},
    {"-cwd", "", "Run in the current folder, not in your home"},
    {"-wd", "<folder>", "Run in this folder"},
    {"-o", "<file>", "Add standard output to this file, or to one in this folder"},
    {"-e", "<file>", "Likewise for standard error"},
    {"-i", "<file>", "Read standard input from this file"},
    {"-j", "<y|n>", "Join standard error to standard output"},
    {"-S", "<shell>", "The shell that reads the script, whatever its #! line says"},
    {"-v", "<name[=value],...>", "Give the job these variables"},
    {"-V", "", "Give the job all of your variables"},
    {"-r", "<y|n>", "Whether it runs again if its node fails"},
    {"-notify", "", "Send SIGUSR2 a minute before killing it"},
    {"-w", "<e|w|n|p|v>", "If no node could run it: refuse it, warn, or only tell"},
    {"-verify", "", "Describe what is asked for, and do nothing"},
    {"-A", "<account>", "A label for qacct"},
    {"-P", "<project>", "Another"},
    {"-ac", "<name[=value],...>", "Add to the notes that qstat -j shows"},
    {"-dc", "<name,...>", "Delete from them"},
    {"-sc", "<name[=value],...>", "Replace them"},
    {"-R", "<y|n>", "Accepted: any job can get the reservation"},
    {"-binding", "[env|pe|set] <strategy>", "Accepted: a job is bound to the cores that it books"},
    {"-m", "<b|e|a|s|n>", "Send mail at its beginning, end, abort or suspension, or none"},
    {"-M", "<address,...>", "Whom to send it to"},
    {"-js", "<share>", "No effect"},
    {"-dl", "<time>", "No effect"},
    {"-c", "<occasions>", "No effect"},
    {"-ckpt", "<name>", "Refused: there are no checkpoints"},
    {"-ar", "<id>", "Refused: there are no advance reservations"},
    {"-he", "<y|n>", "No effect"},
});

template <std::size_t Size>
constexpr auto with_common_flags(const Flag (&own)[Size]) {
  std::array<Flag, common_flags.size() + Size> all{};
  std::ranges::copy(common_flags, std::ranges::copy(own, all.begin()).out);
  return all;
}

constexpr auto qsub_flags = with_common_flags({
    {"-b", "<y|n>", "The command is a program, not a script to be copied"},
    {"-shell", "<y|n>", "With -b y: whether a shell reads the command's words"},
    {"-t", "<first[-last[:step]]>", "Make an array of these tasks"},
    {"-h", "", "Hold it until qrls"},
    {"-terse", "", "Print only the job's id"},
    {"-sync", "<y|n>", "Wait for the job, and exit as it does"},
    {"-now", "<y|n>", "Start it at once, or not at all"},
    {"-@", "<file>", "Read options from this file"},
    {"-C", "<prefix>", "What begins a script's lines of options, in place of #$"},
    {"-clear", "", "Forget the options so far"},
    {"-jsv", "<program>", "Refused: no verifier is run"},
    {"-pty", "<y|n>", "No effect"},
    {"-u", "<user>", "No effect"},
});

constexpr auto qrsh_flags = with_common_flags({
    {"-now", "<y|n>", "With n, wait for a turn; by default it starts at once or not at all"},
    {"-pty", "<y|n>", "Whether it gets a terminal; by default a command gets none"},
    {"-nostdin", "", "Give it no input"},
    {"-noshell", "", "Run the command's words as they are, with no shell to read them"},
    {"-verbose", "", "Say when it is submitted and when it starts"},
    {"-inherit", "", "Within a job, run <host> <command>... on one of that job's hosts"},
    {"-b", "<y|n>", "With n, the command is a script to be copied"},
    {"-C", "<prefix>", "What begins such a script's lines of options, in place of #$"},
    {"-h", "", "Hold it until qrls"},
    {"-@", "<file>", "Read options from this file"},
    {"-clear", "", "Forget the options so far"},
    {"-display", "<display>", "Give it this as DISPLAY; X11 is not forwarded"},
    {"-jsv", "<program>", "Refused: no verifier is run"},
});

constexpr auto qlogin_flags = with_common_flags({
    qrsh_flags[0],
    {"-pty", "<y|n>", "Whether it gets a terminal"},
    {"-@", "<file>", "Read options from this file"},
    {"-clear", "", "Forget the options so far"},
    {"-jsv", "<program>", "Refused: no verifier is run"},
});

constexpr auto qalter_flags = with_common_flags({
    {"-h", "<u|o|s|U|O|S|n>", "Set holds, or with capitals or n remove them"},
    {"-t", "<first[-last[:step]]>", "With -h: only these tasks of the job before it"},
    {"-u", "<user,...>", "All jobs of these users"},
    {"-ot", "<tickets>", "No effect"},
});

}  // namespace

constinit const Usage qsub_usage{"qsub", "Queue a script or a program, as Grid Engine does", qsub_flags,
                                 "[<script> | -b y <program>] [<argument>...]", Operands::end_the_flags};
constinit const Usage qrsh_usage{"qrsh", "Run a command or a shell in a job, at this terminal", qrsh_flags,
                                 "[<command> [<argument>...]]", Operands::end_the_flags};
constinit const Usage qlogin_usage{"qlogin", "Run a shell in a job, at this terminal", qlogin_flags, "",
                                   Operands::end_the_flags};
constinit const Usage qalter_usage{"qalter", "Change jobs that are in the queue", qalter_flags,
                                   "<job>... [-- <argument>...]", Operands::anywhere};

}  // namespace roost::gridengine

#include <unistd.h>

#include <algorithm>

#include <fmt/core.h>

#include "cli/command_set.h"
#include "cli/commands.h"
#include "cli/foreground.h"
#include "cli/notifications.h"
#include "cli/own_files.h"
#include "cli/reports.h"
#include "cli/request_flags.h"
#include "cli/scheduling_flags.h"
#include "cli/wording.h"
#include "client/submitting.h"
#include "term/output.h"
#include "text/printable.h"
#include "text/strings.h"

namespace roost::cli {
namespace {

void print_commands(const submit::CommandSet& set) {
  term::Output out{STDOUT_FILENO};
  const auto print = [&](std::string_view item) {
    const auto word = [&](const std::string& typed) {
      return text::shell_word(set.items.empty() ? typed : text::replace_all(typed, set.placeholder, item));
    };
    std::string line = word(set.program);
    for (const std::string& argument : set.arguments) line.append(" ").append(word(argument));
    out.line(out.display().is_terminal() ? text::printable(line) : line);
  };
  if (set.items.empty()) print("");
  for (const std::string& item : set.items) print(item);
  out.flush();
}

int run(const Arguments& arguments) {
  for (const char* other : {"json", "hold"}) arguments.forbid_together("wait", other);
  arguments.forbid_together("dry-run", "json");
  client::Pool pool;
  submit::CommandSet set = to_command_set(arguments, output_folder(pool.home()));
  std::ranges::move(scheduling_commands(arguments, pool), std::back_inserter(set.commands));
  std::ranges::move(notify_commands(arguments), std::back_inserter(set.commands));
  if (set.items.size() == 1 && arguments.has("each") && set.items.front().find(',') != std::string::npos) {
    note(fmt::format("warning: {} is one item; --each takes a word for each", quote(set.items.front())));
  }
  if (arguments.has("dry-run")) {
    print_commands(set);
    return 0;
  }

  make_output_folder(pool.home());
  prune_output(pool);
  if (arguments.has("wait")) {
    Foreground foreground{pool};
    return foreground.attend(client::submit_set(pool, submit::to_submission(set)));
  }
  const protocol::SetInfo queued = client::submit_set(pool, submit::to_submission(set));
  fmt::print("{}\n", arguments.has("json") ? set_json(queued).text() : set_id(queued));
  term::flush_stdout();
  hint_at_next_step(queued);
  return 0;
}

constexpr Flag flags[] = {
    cpus_flag,
    nodes_flag,
    on_flag,
    memory_flag,
    gpus_flag,
    gpu_memory_flag,
    disk_flag,
    resource_flag,
    time_flag,
    {"wait", "", "Show the output as it comes, and exit with the job's status", 'w', "sync block follow"},
    {"each", "ITEM...", "A job for each word, up to the next flag or --", 0, "items for foreach"},
    {"range", "FIRST..LAST", "A job for each number: 1..100, 001..100, or in steps, 0..100..5", 0,
     "array seq"},
    {"from", "FILE", "A job for each line of the file; - is standard input", 0, "file list each-line"},
    name_flag,
    priority_flag,
    {"retries", "N", "Run a job that fails up to N more times", 0, "retry max-retries"},
    {"input", "FILE", "Standard input; the job never reads roost's own, even with --wait", 'i', "stdin"},
    {"output", "FILE", "Where standard output goes; {} is the item, {id} the job's id", 'o', "stdout log"},
    {"error", "FILE", "Where standard error goes; may be the same file", 'e', "stderr"},
    after_flag,
    after_any_flag,
    queue_flag,
    nice_flag,
    overflow_flag,
    max_running_flag,
    max_per_machine_flag,
    notify_flag,
    notify_on_flag,
    notify_command_flag,
    {"hold", "", "Start nothing until `roost release`"},
    {"dry-run", "", "Print each job's command, and queue nothing"},
    {"json", "", "Print the set as JSON, in place of its id"},
};

constexpr Example examples[] = {
    {"roost run --cpus 8 --memory 16G --time 2h -- make -j8", "Queue a command"},
    {"roost run --gpus 1 --wait -- python train.py > result.txt",
     "Wait for a GPU, then run as if it were typed here"},
    {"roost run --gpu-memory 8G --memory auto --range 1..20 -- ./fit {}",
     "Share the cards, and let roost learn the memory"},
    {"roost run --nodes 2 --cpus 8 --wait -- mpirun ./solve", "16 ranks of Open MPI or MPICH, on two nodes"},
    {"roost run --each data/*.csv --output {}.txt -- ./analyse {}", "A job for each file"},
    {"id=$(roost run --range 1..100 -- ./simulate --seed {}) && roost wait $id", "A sweep, in a script"},
    {"roost run --notify ada@lab.example --range 1..1000 -- ./simulate {}",
     "One mail when the sweep has ended"},
    {"roost run --notify ./tell-me -- ./train", "Run a script of yours when the job has ended"},
    {"roost run --after $id -- ./plot results/", "Start once all of that sweep has succeeded"},
    {"roost run --from urls.txt -- sh -c 'curl \"$1\" | wc -c' sh {}",
     "Pipes need a shell; pass it the item as $1"},
};

}  // namespace

constexpr Command run_command{
    .name = "run",
    .elsewhere = "add exec start sbatch srun qsub",
    .summary = "Queue a command, once or for each of many items",
    .operands = "[--] COMMAND [ARGUMENT...]",
    .takes_command_line = true,
    .description =
        "The command runs in this folder, with this environment and exactly these arguments. roost prints "
        "the id and returns at once; `roost logs` shows the output.\n"
        "With --each, --range or --from there is a job for each item. The item takes the place of every {} "
        "in the command, or else becomes its last argument.\n"
        "With --nodes the command runs once, on the first of them, and mpirun starts a rank for each core.\n"
        "With --wait the output comes here, job after job, and Ctrl-C cancels. The exit status is that of "
        "the first job that did not succeed: 128+N for signal N, 124 if it ran out of time, and 125 if it "
        "was cancelled, held (as when out of memory) or could not start.",
    .flags = flags,
    .examples = examples,
    .run = run,
};

}  // namespace roost::cli

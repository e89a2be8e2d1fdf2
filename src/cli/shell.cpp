// `roost shell` and `roost attach`.
#include <fmt/core.h>

#include "ads/gangs.h"
#include "ads/interactive.h"
#include "cli/command_set.h"
#include "cli/commands.h"
#include "cli/foreground.h"
#include "cli/request_flags.h"
#include "cli/requests.h"
#include "cli/scheduling_flags.h"
#include "cli/wording.h"
#include "client/jobs.h"
#include "client/nodes.h"
#include "client/submitting.h"
#include "interactive/visit.h"
#include "model/hosts.h"
#include "protocol/phases.h"
#include "text/strings.h"

namespace roost::cli {
namespace {

using interactive::Attachment;
using interactive::Outcome;
using interactive::Visit;

constexpr Flag tty_flag{"tty", "", "Give it a terminal, even if input or output here is none", 0, "pty"};
constexpr Flag no_tty_flag{"no-tty", "", "Give it pipes, even at a terminal", 'T', "no-pty pipes"};

Attachment attachment_for(const Arguments& arguments) {
  arguments.forbid_together("tty", "no-tty");
  Attachment attachment;
  if (arguments.has("tty") || arguments.has("no-tty")) attachment.wants_terminal = arguments.has("tty");
  return attachment;
}

/// As `roost run --wait` has it.
int status_of(const Outcome& outcome, const protocol::JobRecord& record) {
  if (outcome.kind != Outcome::Kind::run_ended) return outcome.status();
  const auto cause = record.run().state().interruption();
  const bool has_timed_out = cause == launch::RunState::EXECUTE_LIMIT || cause == launch::RunState::RUN_LIMIT;
  return has_timed_out ? timed_out_status : did_not_finish_status;
}

void greet(JobId id, const protocol::Run& run, const Attachment& attachment, bool can_return) {
  if (!attachment.wants_terminal) return;
  hint(fmt::format("Job {} on {}. To {}, press Enter and type {}", to_string(id), run.node(),
                   can_return ? "detach" : "close this shell", interactive::detach_keys));
}

int shell(const Arguments& arguments) {
  if (asks_for_auto_memory(arguments))
    throw bad_value("memory", "auto", "a size, since a session cannot start again with more");
  const Attachment attachment = attachment_for(arguments);
  std::vector<std::string_view> words = arguments.operands();
  const std::string own_shell = interactive::users_shell();
  if (words.empty()) words.push_back(own_shell);

  client::Pool pool;
  submit::CommandSet set = to_job(arguments, words);
  std::ranges::move(scheduling_commands(arguments, pool), std::back_inserter(set.commands));
  set.commands.push_back({fmt::format("+{}", ads::interactive_job), "true"});
  if (!arguments.has("priority"))
    set.commands.push_back({"priority", std::to_string(interactive::usual_priority)});
  if (const auto limit = arguments.duration("idle-limit"))
    set.commands.push_back({fmt::format("+{}", ads::idle_limit), std::to_string(limit->count())});
  // It may be elsewhere on another node, and would not run there as a copy either.
  if (arguments.operands().empty()) set.commands.push_back({"transfer_executable", "false"});

  interactive::defer_interrupts();
  const JobId id{client::submit_set(pool, submit::to_submission(set)).id(), 0};
  Visit visit{pool, id, {}};
  try {
    visit.await_start();
  } catch (const interactive::NoStart& failure) {
    note(failure.what());
    return did_not_finish_status;
  }
  const protocol::Run& run = visit.record().run();
  greet(id, run, attachment, true);
  if (run.state().apart() == launch::RunState::EVERYTHING)
    hint(fmt::format("{} does not share this folder, so the job starts in its scratch folder.", run.node()));
  const Outcome outcome = visit.attach(attachment);
  return status_of(outcome, visit.record());
}

/// The one job among them that is running, or else the only one.
JobId choose(client::Pool& pool, const Selection& named, std::string_view among) {
  if (named.job_count() == 1) return {named.ranges().front().set, named.ranges().front().first};
  std::vector<std::string> running;
  JobId found;
  client::for_each_stretch(pool, client::Listing::queue, named.message(), [&](const protocol::Stretch& jobs) {
    if (!protocol::has_live_run(jobs.record())) return true;
    found = protocol::first_job(jobs);
    running.push_back(to_string(found));
    return true;
  });
  if (running.size() == 1) return found;
  throw std::runtime_error{running.empty() ? fmt::format("none of {} is running", among)
                                           : fmt::format("several of {} are running; name one of {}", among,
                                                         client::list_of_names(running))};
}

JobId own_interactive_job(client::Pool& pool) {
  const protocol::Sets queued = pool.queued_sets(pool.caller().name);
  Selection own;
  for (const protocol::SetInfo& set : queued.sets()) {
    if (set.is_interactive()) own.add(set);
  }
  if (own.empty()) {
    throw std::runtime_error{
        "you have no interactive job; `roost shell` starts one, and `roost attach ID` opens a shell beside "
        "any running job of yours"};
  }
  return choose(pool, own, "your interactive jobs");
}

std::uint32_t rank_on(std::string_view node, JobId id, const Visit& visit) {
  if (const auto rank = visit.rank_on(node)) return *rank;
  throw bad_value("on", node,
                  fmt::format("a node of job {} ({})", to_string(id),
                              client::list_of_names(ads::nodes_of(visit.record()))));
}

int attach(const Arguments& arguments) {
  const std::span<const std::string_view> operands = arguments.operands();
  Attachment attachment = attachment_for(arguments);
  attachment.wants_new = arguments.has("new");
  if (operands.size() > 1) attachment.command.assign(operands.begin() + 1, operands.end());

  client::Pool pool;
  const JobId id = operands.empty() ? own_interactive_job(pool)
                                    : choose(pool, Selection::named(pool, operands.first(1)),
                                             fmt::format("the jobs of {}", quote(operands.front())));
  const bool is_interactive = Jobs{pool}.info(id.set).is_interactive();
  Visit visit{
      pool, id, {.cancels = Visit::Cancels::never, .may_wait = is_interactive || arguments.has("wait")}};
  try {
    visit.await_start();
  } catch (const interactive::Busy& busy) {
    throw std::runtime_error{
        fmt::format("{}\nIt is not running yet; --wait attaches once it is.", busy.what())};
  }
  if (const auto node = arguments.value("on")) attachment.rank = rank_on(*node, id, visit);
  const protocol::Run& run = ads::run_of(visit.record(), static_cast<int>(attachment.rank));
  if (attachment.command.empty()) greet(id, run, attachment, !run.has_interactive() || !attachment.wants_new);
  return visit.attach(attachment).status();
}

constexpr Flag shell_flags[] = {
    cpus_flag,
    nodes_flag,
    on_flag,
    {"memory", "SIZE", "Memory, such as 512M or 4G", memory_flag.letter, memory_flag.elsewhere},
    gpus_flag,
    gpu_memory_flag,
    disk_flag,
    resource_flag,
    time_flag,
    {"idle-limit", "TIME", "End the job, after a warning, once it has been idle for so long", 0,
     "idle idle-timeout"},
    name_flag,
    {"priority", "N", "Higher starts first among your jobs (default 1000, and 0 for other jobs)"},
    after_flag,
    after_any_flag,
    queue_flag,
    nice_flag,
    overflow_flag,
    tty_flag,
    no_tty_flag,
};

constexpr Example shell_examples[] = {
    {"roost shell --gpus 1 --memory 16G --time 4h", "A shell with a GPU"},
    {"roost shell --gpus 1 --idle-limit 30m -- ipython", "One that gives its card back if it is forgotten"},
    {"roost shell --cpus 8 -- xz -T8 < data > data.xz", "A step of a pipeline, within a job's limits"},
};

constexpr Flag attach_flags[] = {
    {"new", "", "Open a new shell beside the job, even if it has one to return to", 0, "beside overlap"},
    {"on", "NODE", "Which of the nodes of a job that has several (default: the first)", 0, "node host rank"},
    {"wait", "", "If the job has yet to start, wait until it has", 'w', "auto-retry"},
    tty_flag,
    no_tty_flag,
};

constexpr Example attach_examples[] = {
    {"roost attach", "Return to your interactive job"},
    {"roost attach 12.3", "A shell beside a running job, with its cores, cards and variables"},
    {"roost attach 12.3 -- nvidia-smi", "Run one command there"},
};

}  // namespace

constexpr Command shell_command{
    .name = "shell",
    .elsewhere = "interactive login salloc qrsh qlogin bash sh",
    .summary = "Get a terminal inside a job",
    .operands = "[[--] COMMAND [ARGUMENT...]]",
    .takes_command_line = true,
    .description =
        "Queues a job, says why it waits if it has to, and then connects you to your shell or to the "
        "command. That runs in this folder and with this environment, on whichever node has room, and the "
        "job ends with it. Ctrl-C while it waits cancels the job.\n"
        "The job outlives a dropped connection, and `roost attach` returns to it. To detach on purpose, "
        "press Enter and type ~. (within ssh, ~~.).\n"
        "The exit status is that of the shell or command: 128+N for signal N, 124 if it ran out of time, and "
        "125 if it was cancelled, passed another limit or could not start.",
    .flags = shell_flags,
    .examples = shell_examples,
    .run = shell,
};

constexpr Command attach_command{
    .name = "attach",
    .elsewhere = "ssh connect reattach sattach enter condor_ssh_to_job",
    .summary = "Return to an interactive job, or open a shell beside a running one",
    .operands = "[ID] [-- COMMAND [ARGUMENT...]]",
    .description =
        "For an interactive job, this returns to its terminal and shows the latest output again. For any "
        "other running job of yours, it opens a shell in the job's folder, with its environment and "
        "within its limits. That shell too outlives a dropped connection, but ends with the job.\n"
        "Without an id it takes your interactive job, if you have just one. With a command it runs that "
        "beside the job. To detach, press Enter and type ~. (within ssh, ~~.).\n"
        "The exit status is that of the shell or command, or 255 if the job ended first.",
    .flags = attach_flags,
    .examples = attach_examples,
    .run = attach,
};

}  // namespace roost::cli

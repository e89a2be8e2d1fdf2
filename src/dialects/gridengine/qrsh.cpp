// `qrsh` and `qlogin`.
#include <csignal>
#include <cstdio>

#include <fmt/core.h>

#include "ads/gangs.h"
#include "ads/values.h"
#include "client/jobs.h"
#include "dialects/gridengine/attributes.h"
#include "dialects/gridengine/commands.h"
#include "dialects/gridengine/order.h"
#include "dialects/gridengine/surroundings.h"
#include "dialects/posix/listing.h"
#include "interactive/visit.h"
#include "model/hosts.h"
#include "os/environment.h"
#include "os/exit_status.h"
#include "protocol/phases.h"
#include "term/output.h"
#include "text/printable.h"
#include "text/strings.h"

namespace roost::gridengine {
namespace {

using interactive::Attachment;
using interactive::Visit;

Attachment attachment_for(const Options& options, bool has_command) {
  return {.wants_terminal = options.wants_terminal.value_or(!has_command && Attachment::is_at_a_terminal()),
          .passes_input = !options.takes_no_input};
}

/// Grid Engine ends a job with SIGKILL.
int status_of(const interactive::Outcome& outcome) {
  return outcome.kind == interactive::Outcome::Kind::run_ended ? os::killed_by_signal + SIGKILL
                                                               : outcome.status();
}

void wrap_command(Order& order) {
  const std::string wrapper = os::variable("QRSH_WRAPPER");
  if (wrapper.empty() || order.script || order.command.empty()) return;
  order.command.insert(order.command.begin(), wrapper);
  order.options.uses_shell = false;
}

/// The job that this process is part of, by its variables.
JobId surrounding_job(client::Pool& pool) {
  const auto set = text::to_number<SetId>(os::variable("JOB_ID"));
  if (!set)
    throw Refusal{R"(error: "qrsh" called with option "-inherit", but "JOB_ID" not set in environment)"};
  JobId found{*set, 0};
  const auto task = text::to_number<std::int64_t>(os::variable("SGE_TASK_ID"));
  if (!task) return found;
  protocol::Selection jobs;
  jobs.add_ranges()->set_set(*set);
  client::for_each_job(pool, client::Listing::queue, jobs, [&](const client::Job& job) {
    found = job.id();
    return !protocol::has_live_run(job.record()) || ads::integer_of(job.ad(), posix::array_task) != task;
  });
  return found;
}

/// `qrsh -inherit HOST COMMAND...`, by which a parallel job starts a task on one of its own nodes.
int run_in_surrounding_job(Order order, const Flags& flags) {
  if (order.command.size() < 2) throw Refusal{"qrsh: -inherit needs a host and a command"};
  const std::string host = order.command.front();
  order.command.erase(order.command.begin());
  wrap_command(order);
  const Options& options = order.options;
  constexpr std::string_view heeded[] = {"-inherit", "-noshell", "-nostdin", "-pty", "-v", "-V", "-verbose"};
  for (const Flags::Use& use : flags.uses()) {
    if (std::ranges::count(heeded, use.name) == 0)
      warn(fmt::format("{} has no effect with -inherit", use.name));
  }

  Attachment attachment = attachment_for(options, true);
  attachment.command = order.command;
  if (options.uses_shell)
    attachment.command = {interactive::users_shell(), "-c", text::join(order.command, " ")};
  if (options.exports_all) attachment.environment = exported_variables();
  // These describe this node's share of the job.
  std::erase_if(attachment.environment, [](std::string_view entry) {
    return entry.starts_with("ROOST_") || entry.starts_with("_CONDOR_") || entry.starts_with("HOSTNAME=") ||
           entry.find("_VISIBLE_DEVICES=") < entry.find('=');
  });
  for (const auto& [name, value] : options.variables)
    attachment.environment.push_back(fmt::format("{}={}", name, value));

  client::Pool pool;
  const JobId job = surrounding_job(pool);
  Visit visit{pool, job, {"qrsh", Visit::Cancels::never, false}};
  visit.await_start();
  if (const auto rank = visit.rank_on(host)) {
    attachment.rank = *rank;
    return status_of(visit.attach(attachment));
  }
  throw Refusal{fmt::format("error: executing task of job {} failed: {} is not one of its hosts", job.set,
                            text::printable(host))};
}

/// Drops what the files of defaults say for batch jobs.
void make_interactive(Order& order, const Flags& flags, const Usage& usage) {
  Options& options = order.options;
  for (const char* flag : {"-i", "-o", "-e", "-j"}) {
    if (flags.has(flag))
      options.warnings.insert(
          fmt::format("{} has no effect: the job's streams are those of {}", flag, usage.program));
  }
  auto& labels = options.settings.labels;
  labels[label::output_paths] = labels[label::error_paths] = "/dev/null";
  labels.erase(label::input_paths);
  labels.erase(label::merges_streams);
  options.tasks.reset();
  options.settings.max_running_tasks.reset();
  if (order.command.empty() && !options.settings.name)
    options.settings.name = &usage == &qlogin_usage ? "QLOGIN" : "QRLOGIN";
  if (!options.settings.name && !order.script) options.settings.name = default_name(order);
  wrap_command(order);
}

/// Whoever has asked for a delay does not mean the default, -now y.
bool may_wait(const Options& options) {
  return !options.is_immediate || options.is_held || options.settings.starts_after ||
         waits_for_others(options);
}

int run(const Flags& flags, const Usage& usage) try {
  Order order = read_order(flags, usage);
  if (flags.has("-inherit")) return run_in_surrounding_job(std::move(order), flags);
  make_interactive(order, flags, usage);
  const Options& options = order.options;
  const bool is_verbose = options.is_verbose || &usage == &qlogin_usage;

  interactive::defer_interrupts();
  client::Pool pool;
  const std::optional<protocol::SetInfo> set = queue(pool, order);
  if (!set) return 0;
  Visit visit{pool, {set->id(), 0}, {.program = std::string{usage.program}, .may_wait = may_wait(options)}};
  if (is_verbose) {
    fmt::print("Your job {} (\"{}\") has been submitted\n", set->id(),
               text::printable(*options.settings.name));
    term::flush_stdout();
    fmt::print(stderr, "waiting for interactive job to be scheduled ...\n");
  }
  visit.await_start();
  if (is_verbose) {
    fmt::print(stderr,
               "Your interactive job {} has been successfully scheduled.\nEstablishing builtin session to "
               "host {} ...\n",
               set->id(), text::printable(visit.record().run().node()));
  }
  return status_of(visit.attach(attachment_for(options, !order.command.empty())));
} catch (const interactive::Busy& busy) {
  throw Refusal{
      fmt::format("Your \"{0}\" request could not be scheduled, try again later.\n{1}\nIt is cancelled; `{0} "
                  "-now n` waits its turn.",
                  usage.program, busy.what())};
} catch (const Denial& denial) {
  throw Refusal{fmt::format("error: {}", denial.what())};
}

}  // namespace

int qrsh(std::span<const std::string_view> words) {
  return run_command(qrsh_usage, words, [](const Flags& flags) { return run(flags, qrsh_usage); });
}

int qlogin(std::span<const std::string_view> words) {
  return run_command(qlogin_usage, words, [](const Flags& flags) {
    if (!flags.rest().empty()) throw Refusal{"qlogin: it takes no command; qrsh does"};
    return run(flags, qlogin_usage);
  });
}

}  // namespace roost::gridengine

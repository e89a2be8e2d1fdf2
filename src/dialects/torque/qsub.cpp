#include <grp.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>

#include <fmt/core.h>

#include "ads/wishes.h"
#include "dialects/torque/attributes.h"
#include "dialects/torque/commands.h"
#include "dialects/torque/depend.h"
#include "dialects/torque/interactive_job.h"
#include "dialects/torque/launcher.h"
#include "interactive/visit.h"
#include "macro/expand.h"
#include "os/tree.h"
#include "protocol/phases.h"
#include "term/output.h"
#include "text/printable.h"
#include "text/strings.h"

namespace roost::torque {
namespace {

constexpr Usage usage{"qsub", qsub_letters, R"(Submit a script as a job, as Torque's qsub does.

Usage: qsub [OPTION...] [SCRIPT]

Without a script it reads standard input. Lines that begin with #PBS, up to the script's first command, give
options too. It prints the job's id. Where SGE_ROOT is set, this is Grid Engine's qsub instead.

What the job needs
  -l LIST       Resources, such as nodes=2:ppn=4:gpus=1,mem=8gb,walltime=1:00:00
  -L TASKS      The same in NUMA terms, such as tasks=2:lprocs=4:memory=2gb
  -n            Nodes to itself
  -q QUEUE      The queue

When it runs
  -a TIME       Not before [[[[CC]YY]MM]DD]hhmm[.SS]
  -h            Not until qrls releases it
  -p PRIORITY   From -1024 to 1023, among your own jobs
  -r y|n        Whether it may be started a second time
  -t TASKS      As an array, such as 0-9,12; with %3 after it, three at a time
  -J TASKS      As an array of PBS Pro's
  -i COUNT      With no more tasks in line than this
  -W LIST       More: depend=afterok:ID, stagein=, stageout=, umask=, block=true

How it runs
  -I            As a shell at this terminal; of a script, only the directives count
  -x            With -I: run the script, or the command that stands in its place
  -d FOLDER     Start there, and not in the home folder
  -w FOLDER     Likewise, and make that PBS_O_WORKDIR
  -F ARGUMENTS  For the script
  -K SECONDS    From SIGTERM to SIGKILL, when it is stopped
  -S SHELL      In place of your login shell
  -v LIST       Variables to send, such as A=1,B
  -V            Send all variables

Its output
  -o PATH       A file or a folder; NAME.oID by default
  -e PATH       Likewise for errors; NAME.eID by default
  -j oe|eo|n    Join the errors to the output, or the reverse
  -k o|e|oe|n   Keep these in the home folder

The rest
  -N NAME       The job's name; the script's by default
  -A ACCOUNT    A label, as is -P
  -m EVENTS     Send mail on abort (a), begin (b), end (e) or failure (f), or none (n)
  -M USERS      Whom to send it to, between commas
  -C PREFIX     In place of #PBS
  -b SECONDS    Keep trying for so long if the pool is out of reach
  -z            Print no id
)"};

Options read_options(const Flags& flags, posix::Script& script) {
  const char* usual = std::getenv("PBS_DPREFIX");
  const std::string_view prefix = flags.find('C').value_or(usual != nullptr ? usual : "#PBS");
  if (prefix == "#PBS" && posix::has_options_after(script, "#$") &&
      !posix::has_options_after(script, prefix)) {
    throw std::runtime_error{fmt::format(
        "{} has only Grid Engine's directives (#$), and this is Torque's qsub because SGE_ROOT is not set. "
        "To switch: eval \"$(roost env gridengine)\"",
        text::printable(script.path))};
  }
  Options options;
  if (const char* seconds = std::getenv("PBS_CLIENTRETRY"))
    options.retry_seconds = text::to_number<int>(seconds);
  if (!prefix.empty()) options.take_directives(script, prefix);
  for (const Flag& flag : flags.given) options.take(flag);
  if (options.settings.max_running_tasks && !options.tasks)
    throw UsageError{"-t needs tasks before its %, as in 0-9%3"};
  return options;
}

/// Anyone may list it, so it leaves out what the job is given.
std::string submit_args(const Flags& flags) {
  std::vector<std::string> words;
  for (const auto& [letter, value] : flags.given) {
    words.push_back({'-', letter});
    if (!value.empty()) words.push_back(letter == 'v' || letter == 'F' ? "..." : value);
  }
  words.insert(words.end(), flags.operands.begin(), flags.operands.end());
  constexpr std::size_t longest = 4096;
  return text::join(words, " ").substr(0, longest);
}

bool is_true(std::string_view value) {
  return !value.empty() && std::string_view{"1tTyY"}.find(value.front()) != std::string_view::npos;
}

bool is_own_group(std::string_view list) {
  const group* own = ::getgrgid(::getegid());
  return own != nullptr && list == own->gr_name;
}

/// Those of -W that no other part reads.
void heed_extras(Options& options) {
  for (const auto& [name, value] : options.extras) {
    if (value.empty() || name == "depend" || name == "block" || name == "stagein" || name == "stageout")
      continue;
    if (name == "interactive") continue;
    if (name == "umask") {
      char* end = nullptr;
      const long mask = std::strtol(value.c_str(), &end, value.starts_with('0') ? 8 : 10);
      if (*end != '\0' || mask < 0 || mask > 0777) refuse_value("-W umask", value, "give a mask such as 022");
      ::umask(static_cast<mode_t>(mask));  // A job has its submitter's.
    } else if (name == "x" && text::equal_ignoring_case(value, "naccesspolicy:singlejob")) {
      options.take({'n'});
    } else if (name != "group_list" || !is_own_group(value)) {
      warn(fmt::format("-W {}={} has no effect", name, value));
    }
  }
}

/// Makes the folders of -d and -w full paths.
Folders settle_folders(Options& options) {
  Folders folders = Folders::of_caller();
  for (const auto& [flag, folder] : {std::pair{"-d", &options.start_folder}, {"-w", &options.work_folder}}) {
    if (folder->empty()) continue;
    *folder = folders.resolve(*folder);
    if (!os::is_folder(*folder)) refuse_value(flag, *folder, "there is no such folder");
  }
  if (!options.work_folder.empty()) folders.work = options.work_folder;
  if (!options.start_folder.empty()) options.settings.labels[attribute::init_work_dir] = options.start_folder;
  return folders;
}

void add_streams(posix::Request& request, const Options& options, const Identity& job, const Folders& folders,
                 const protocol::PoolInfo& pool) {
  const auto path = [&](Stream stream, const std::optional<std::string>& typed) {
    const bool stays_home = is_kept(stream, options.label(attribute::keep_files));
    return stream_path(stream, stays_home ? "~/" : typed.value_or(""), job, folders, request.job.environment,
                       pool);
  };
  const std::string join = options.label(attribute::join_path);
  if (join != "eo") request.error = request.output = path(Stream::output, options.output);
  if (join != "oe") request.error = path(Stream::error, options.error);
  if (join == "eo") request.output = request.error;
}

/// How the job ends and what it holds, beyond its needs.
void add_policies(posix::Request& request, const Options& options, const Booking& booking) {
  std::map<std::string, std::string> attributes = options.attributes;
  attributes["TimeLimitEnds"] = attributes["MemoryLimitEnds"] = "true";
  std::vector<std::string_view> removals;
  if (booking.cpu_seconds) {
    attributes[attribute::cpu_seconds] = std::to_string(*booking.cpu_seconds);
    removals.push_back(clause::is_past_cpu_time);
  }
  if (options.label(attribute::rerunable) == "n") {
    removals.push_back(clause::would_run_again);
    request.settings.needs.conditions.push_back(fmt::format("!({})", clause::would_run_again));
  }
  if (!removals.empty()) attributes["PeriodicRemove"] = text::join(removals, " || ");

  auto& commands = request.job.commands;
  for (const auto& [name, expression] : attributes) commands.push_back({'+' + name, expression});
  if (booking.is_exclusive) {
    commands.push_back({"request_cpus", std::string{clause::all_cores}});
    request.settings.needs.conditions.push_back(
        fmt::format("{} >= {}", clause::all_cores, booking.needs.cpus.value_or(1)));
  }
  if (!booking.limits.empty())
    commands.push_back({"concurrency_limits", macro::escape(text::join(booking.limits, ","))});
  // A job has its submitter's.
  if (booking.nice && ::setpriority(PRIO_PROCESS, 0, static_cast<int>(*booking.nice)) != 0)
    warn(
        fmt::format("-l nice={} has no effect: a job cannot be less nice than its submitter", *booking.nice));
}

void add_dependencies(posix::Request& request, const Dependencies& dependencies) {
  auto& labels = request.settings.labels;
  if (!dependencies.label().empty()) labels[attribute::depend] = dependencies.label();
  for (const auto& [attribute, jobs] : dependencies.prerequisites()) {
    // As where a variable is empty because the qsub before has failed.
    if (jobs.empty()) warn("-W depend has a kind that names no job, and so waits for none");
    if (!jobs.empty()) labels[attribute] = jobs;
  }
  if (dependencies.awaited_jobs() == 0) return;
  labels[attribute::hold_types] = std::exchange(request.is_held, true) ? "us" : "s";
  request.job.commands.push_back(
      {fmt::format("+{}", attribute::awaited_jobs), std::to_string(dependencies.awaited_jobs())});
}

posix::Request translate(posix::Script script, Options& options, const Server& server) {
  const protocol::PoolInfo& pool = server.info;
  heed_extras(options);
  // Torque's default is `-m a`, but only an address shows that its owner reads such mail.
  if (!options.label(ads::notify_user).empty())
    options.settings.labels.try_emplace(ads::notify_on, "abort,cancel");
  if (!options.resources.empty())
    options.settings.labels[attribute::resource_list] = to_label(options.resources);
  const Booking booking = book(options.resources, pool);
  const Folders folders = settle_folders(options);
  if (booking.threads) options.variables.try_emplace("OMP_NUM_THREADS", std::to_string(*booking.threads));
  if (!options.settings.name) options.settings.name = std::filesystem::path{script.path}.filename();

  const Identity job{.server = server.name(),
                     .name = *options.settings.name,
                     .queue = options.settings.queue.value_or(server.default_queue()),
                     .is_array = options.tasks.has_value(),
                     .is_pro_array = options.is_pro_array,
                     .walltime = booking.needs.time,
                     .nodes = booking.needs.nodes.value_or(1),
                     .cores_per_node = booking.needs.cpus.value_or(1)};
  posix::Request request{.settings = options.settings,
                         .variables = job.variables(),
                         .tasks = options.tasks,
                         .is_held = options.is_held};
  request.settings.needs = booking.needs;
  request.directory = !options.start_folder.empty()  ? options.start_folder
                      : !options.work_folder.empty() ? folders.work
                                                     : folders.home;
  request.job.program = script.path;
  request.job.arguments = options.arguments;
  request.job.environment = shared_variables(options, job, folders, pool);
  request.job.run_variables = run_variables(booking);
  request.job.interpreter = launcher(script, options, booking, folders);
  request.job.script = std::move(script.text);
  add_policies(request, options, booking);
  if (!options.is_interactive) add_streams(request, options, job, folders, pool);
  return request;
}

/// PBS Pro's `-W block=true`. Returns the exit status of a job that failed, if any did.
int await_job(client::Pool& pool, SetId set) {
  protocol::Watch watch;
  watch.mutable_selection()->add_ranges()->set_set(set);
  watch.mutable_seen()->set_waiting(1);
  pool.outlast_outages();
  while (protocol::unfinished(watch.seen()) > 0) *watch.mutable_seen() = pool.watch(watch);
  constexpr int when_stopped = 3;
  int status = 0;
  client::for_each_stretch(pool, client::Listing::history_oldest_first, {watch.selection()},
                           [&](const protocol::Stretch& jobs) {
                             const protocol::JobRecord& record = jobs.record();
                             if (record.phase() != protocol::SUCCEEDED)
                               status = record.exit().code() != 0 ? record.exit().code() : when_stopped;
                             return status == 0;
                           });
  return status;
}

std::pair<posix::Script, Options> read_job(const Flags& flags) {
  if (flags.operands.size() > 1 && !flags.find('x'))
    throw UsageError{
        "name one script, and give it arguments with -F; this is not Grid Engine's qsub, because SGE_ROOT is "
        "not set"};
  // What stands for the script may be a command or a terminal, so these are read first.
  Options first;
  for (const Flag& flag : flags.given) {
    if (std::string_view{"IxbW"}.find(flag.letter) != std::string_view::npos) first.take(flag);
  }
  const bool has_file = !flags.operands.empty() && flags.operands.front() != "-";
  const bool has_terminal = first.is_interactive || is_true(first.extra("interactive"));
  posix::Script script =
      has_terminal || first.runs_command
          ? interactive_script(flags.operands, first.runs_command)
          : posix::read_script(has_file ? std::optional<std::string_view>{flags.operands.front()}
                                        : std::nullopt);
  Options options = read_options(flags, script);
  options.is_interactive |= is_true(options.extra("interactive"));
  if (options.is_interactive && !has_terminal && !has_file)
    throw UsageError{"-I needs standard input for the shell, so a script that asks for it must be a file"};
  if (options.runs_command && (!options.is_interactive || !has_file))
    throw UsageError{"-x needs -I, and a script or a command"};
  if (options.is_interactive) make_interactive(options, script);
  options.settings.labels[attribute::submit_args] = submit_args(flags);
  return {std::move(script), std::move(options)};
}

int submit_script(const Flags& flags) {
  auto [script, options] = read_job(flags);
  client::Pool pool;
  if (const std::optional<std::int64_t> seconds = options.retry_seconds)
    *seconds < 0 ? pool.outlast_outages()
                 : pool.outlast_outages(client::Pool::Clock::now() + std::chrono::seconds{*seconds});
  const Server server{pool};
  if (options.settings.queue && !server.has_queue(*options.settings.queue))
    return report("qsub", Refusal::unknown_queue, *options.settings.queue);
  if (options.settings.queue && server.means_no_queue(*options.settings.queue))
    options.settings.queue.reset();
  try {
    const Dependencies dependencies{pool, server.name(), options.extra("depend")};
    posix::Request request = translate(std::move(script), options, server);
    add_dependencies(request, dependencies);
    if (options.is_interactive) interactive::defer_interrupts();
    const SetId set = posix::submit(pool, std::move(request)).id();
    dependencies.bind_successors(pool, std::to_string(set));
    if (options.is_interactive) return attend(pool, set, Id{set}.text(server.name()), options);
    if (!options.is_quiet) fmt::print("{}\n", Id{set, options.tasks.has_value()}.text(server.name()));
    term::flush_stdout();
    return is_true(options.extra("block")) ? await_job(pool, set) : 0;
  } catch (const Dependencies::Invalid& fault) {
    return fault.report("qsub");
  }
}

}  // namespace

int qsub(std::span<const std::string_view> arguments) { return run_command(usage, arguments, submit_script); }

}  // namespace roost::torque

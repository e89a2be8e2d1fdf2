// From what `qsub` was given to a set in the queue.
#include "dialects/gridengine/order.h"

#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>

#include <fmt/core.h>

#include "ads/interactive.h"
#include "ads/job_ads.h"
#include "client/pool_checks.h"
#include "client/submitting.h"
#include "dialects/gridengine/attributes.h"
#include "dialects/gridengine/predecessors.h"
#include "dialects/gridengine/surroundings.h"
#include "interactive/visit.h"
#include "macro/expand.h"
#include "model/search_path.h"
#include "os/exists.h"
#include "os/file.h"
#include "text/printable.h"
#include "text/strings.h"

namespace roost::gridengine {
namespace {

std::string_view last_part(std::string_view path) { return path.substr(path.rfind('/') + 1); }

/// Absent if the job is sent none.
std::optional<std::string> search_path_of(const Options& options) {
  if (const auto given = options.variables.find("PATH"); given != options.variables.end())
    return given->second;
  const char* own = std::getenv("PATH");
  return options.exports_all && own != nullptr ? std::optional{own} : std::nullopt;
}

/// As execvp(3) would find it.
std::string find_program(const std::string& name, const Options& options,
                         const std::filesystem::path& directory) {
  if (name.find('/') != std::string::npos) return directory / name;
  const std::string search_path = search_path_of(options).value_or(default_search_path);
  for (const std::string_view folder : text::split(search_path, ":")) {
    std::string path = directory / folder / name;
    if (::access(path.c_str(), X_OK) == 0 && !std::filesystem::is_directory(path)) return path;
  }
  return directory / name;
}

/// The kernel would not start it, and execvp(3) hands it to the shell.
bool is_bare_script(const std::string& path) {
  if (::access(path.c_str(), R_OK | X_OK) != 0 || !std::filesystem::is_regular_file(path)) return false;
  const std::string start = os::read_file(path, 80);
  return !start.starts_with("#!") && start.find('\0') == std::string::npos;
}

/// Grid Engine starts shells as login shells, and scripts count on that for `module` and the like. A profile
/// would replace the PATH that was sent, so a job that has one goes without.
bool reads_profile(std::span<const std::string> interpreter, const Options& options) {
  constexpr std::string_view shells[] = {"sh", "bash", "dash", "ksh", "zsh"};
  const std::string_view shell = last_part(interpreter.back());
  const bool stops_on_errors = shell == "-e" && last_part(interpreter.front()) == "bash";
  return !search_path_of(options) && (std::ranges::count(shells, shell) > 0 || stops_on_errors);
}

void set_program(submit::CommandSet& job, Order& order, const std::string& shell,
                 const std::string& directory) {
  const Options& options = order.options;
  if (!order.command.empty()) job.arguments.assign(order.command.begin() + 1, order.command.end());
  if (order.script) {
    job.program = order.script->path;
    job.interpreter = shell.empty() ? posix::interpreter_of(*order.script) : std::vector{shell};
    if (job.interpreter.empty()) job.interpreter = {"/bin/sh"};
    if (reads_profile(job.interpreter, options)) {
      if (last_part(job.interpreter.front()) == "env") job.interpreter.erase(job.interpreter.begin());
      job.interpreter.emplace_back("-l");
    }
    job.interpreter.front() = find_program(job.interpreter.front(), options, directory);
    job.script = order.script->text;
    return;
  }
  const std::string reader = !shell.empty()           ? shell
                             : options.is_interactive ? interactive::users_shell()
                                                      : "/bin/sh";
  if (order.command.empty()) {
    job.program = find_program(reader, options, directory);
    if (!search_path_of(options)) job.arguments = {"-l"};
    job.commands.push_back({"transfer_executable", "false"});
    return;
  }
  job.program = order.command.front();
  if (options.uses_shell) {
    job.interpreter = {"/bin/sh"};
    job.script =
        fmt::format("exec {}{} -c {}\" $*\"\n", text::shell_word(reader),
                    reads_profile({&reader, 1}, options) ? " -l" : "", text::shell_word(job.program));
    return;
  }
  const std::string typed = text::shell_word(job.program);
  job.program = find_program(job.program, options, directory);
  if (waits_for_others(options) && ::access(job.program.c_str(), X_OK) != 0) {
    job.interpreter = {"/bin/sh"};
    job.script = fmt::format("type {0} >/dev/null && exec {0} \"$@\"\necho {0}: not found >&2\nexit {1}\n",
                             typed, exit_to_error);
  } else if (is_bare_script(job.program)) {
    job.interpreter = {"/bin/sh"};
    job.script = fmt::format("exec /bin/sh {} \"$@\"\n", text::shell_word(job.program));
  }
  // It may exist on the nodes only.
  job.commands.push_back({"transfer_executable", "false"});
}

void set_variables(posix::Request& request, const Order& order, const Booking& booking,
                   const Streams& streams, const Owner& owner, const protocol::PoolInfo& pool) {
  const Options& options = order.options;
  if (options.exports_all) request.job.environment = exported_variables();
  request.variables.insert(options.variables.begin(), options.variables.end());
  std::map<std::string, posix::Pattern> own = job_variables(options, booking, streams, pool);
  own.merge(submit_variables(owner, pool));
  for (const auto& [name, value] : own) {
    request.variables.erase(name);
    // What all tasks share is stored once, and costs a large array nothing.
    if (const std::string text = value.for_job(0, 0); text == value.for_job(1, 1)) {
      request.job.environment.push_back(fmt::format("{}={}", name, text));
    } else {
      request.variables[name] = value;
    }
  }
  request.job.run_variables = run_variables(options, booking, pool);
}

void set_policies(submit::CommandSet& job, std::map<std::string, std::string> attributes) {
  attributes.insert({{"AppendOutput", "true"}, {"TimeLimitEnds", "true"}, {"MemoryLimitEnds", "true"}});
  if (!attributes.contains(ads::interactive_job)) {
    attributes.insert({{"OnExitRemove", fmt::format("ExitCode =!= {}", exit_to_requeue)},
                       {"OnExitHold", fmt::format("ExitCode =?= {}", exit_to_error)},
                       {"OnExitHoldReason", fmt::format("\"The job exited with code {}\"", exit_to_error)}});
  }
  for (const auto& [name, expression] : attributes) {
    if (expression != "undefined" && expression != "\"\"")
      job.commands.push_back({'+' + name, macro::escape(expression)});
  }
}

void limit_processes(launch::ProcessState& state, std::span<const Booking::ProcessLimit> limits) {
  for (launch::ProcessState::Limit& limit : *state.mutable_limits()) {
    for (const bool hard_ones : {true, false}) {
      for (const auto& [resource, is_hard, amount] : limits) {
        if (resource != limit.resource() || is_hard != hard_ones) continue;
        if (is_hard) limit.set_hard(std::min(amount, limit.hard()));
        limit.set_soft(std::min(amount, limit.hard()));
      }
    }
  }
}

/// The job is queued all the same, since the folder may yet be made.
void warn_of_missing_folders(const Streams& streams, SetId set) {
  std::set<std::string> missing;
  for (const posix::Pattern* stream : {&streams.output, &streams.error}) {
    const std::string path = stream->for_job(set, 1), folder = path.substr(0, path.rfind('/') + 1);
    if (!streams.name_the_node && !os::exists(folder)) missing.insert(folder);
  }
  for (const std::string& folder : missing)
    warn(fmt::format("there is no folder {} for the output of -o or -e, so the job will be in error (Eqw)",
                     folder));
}

/// For -w. Returns whether to go on.
bool validate(char level, const protocol::Submission& submission, const protocol::PoolInfo& pool) {
  if (level == 'n' || level == 'w') return true;
  protocol::SetInfo set;
  set.set_id(pool.next_set());
  set.set_owner(pool.user());
  const ads::JobAds ads{set, std::make_shared<protocol::Submission>(submission)};
  if (const std::optional<std::string> why = client::why_never(set, ads.ad(0, {}), pool)) {
    throw Denial{level == 'e' ? fmt::format("error: no suitable queues\n{}", *why)
                              : fmt::format("{}\nverification: no suitable queues", *why)};
  }
  if (level != 'e') fmt::print("verification: found suitable queue(s)\n");
  return level == 'e';
}

}  // namespace

std::string default_name(const Order& order) {
  std::string_view path = order.script ? order.script->path : order.command.front();
  if (!order.script && order.options.uses_shell) {
    const std::vector<std::string_view> words = text::split(path, " \t\n;");
    path = words.empty() ? "" : words.front();
  }
  if (last_part(path).empty()) throw Denial{"job rejected cause there is no job_name in the request"};
  return std::string{last_part(path)};
}

bool waits_for_others(const Options& options) {
  return !options.label(label::predecessors).empty() || !options.label(label::array_predecessors).empty();
}

std::optional<protocol::SetInfo> queue(client::Pool& pool, Order& order) {
  Options& options = order.options;
  posix::Settings& settings = options.settings;
  if (!settings.name) settings.name = default_name(order);
  if (settings.max_running_tasks && !options.tasks)
    throw Denial{"invalid \"task concurrency\" value in job request"};
  if (settings.max_running_tasks == 0U) settings.max_running_tasks.reset();
  settings.labels.try_emplace(label::account, "sge");

  const protocol::PoolInfo info = pool.describe();
  const Owner owner = caller_as_owner(info);
  Booking booking = book(options, info);
  const Streams streams = streams_of(options, owner, info);
  const std::string shell = shell_of(options, owner, info);
  warn_of_unheeded(options, booking.slots);
  if (options.only_verifies) {
    describe(options, order.command);
    return std::nullopt;
  }

  posix::Request request{.settings = settings,
                         .directory = streams.directory,
                         .input = streams.input,
                         .output = streams.output,
                         .error = streams.error,
                         .is_held = options.is_held};
  request.settings.needs = booking.needs;
  request.settings.queue = booking.queue;
  if (options.tasks) request.tasks = posix::Tasks{{*options.tasks}};
  set_program(request.job, order, shell, streams.directory);
  set_variables(request, order, booking, streams, owner, info);
  booking.attributes["RoostAfterAny"] = find_predecessors(pool, options, owner.name).expression;
  if (streams.name_the_node) booking.attributes["ExpandsSlotMacros"] = "true";
  if (options.is_interactive) booking.attributes[ads::interactive_job] = "true";
  set_policies(request.job, std::move(booking.attributes));

  protocol::Submission submission = posix::submission_of(pool, std::move(request));
  limit_processes(*submission.mutable_process_state(), booking.process_limits);
  if (!validate(options.validation, submission, info)) return std::nullopt;
  protocol::SetInfo set = client::submit_set(pool, std::move(submission),
                                             {.files = false, .starts_later = waits_for_others(options)});
  if (!waits_for_others(options)) warn_of_missing_folders(streams, set.id());
  return set;
}

}  // namespace roost::gridengine

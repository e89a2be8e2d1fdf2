#include "dialects/torque/surroundings.h"

#include <algorithm>
#include <cstdlib>
#include <filesystem>

#include <fmt/core.h>

#include "client/nodes.h"
#include "model/hosts.h"
#include "os/environment.h"
#include "os/identity.h"
#include "os/tree.h"
#include "text/strings.h"

namespace roost::torque {
namespace {

using posix::Pattern;

constexpr std::size_t npos = std::string_view::npos;

/// A job that is submitted from another with -V must not take these over, nor any that begin PBS_O_.
constexpr std::string_view jobs_own[] = {"NCPUS",       "PBS_ARRAYID",  "PBS_ARRAY_ID", "PBS_ARRAY_INDEX",
                                         "PBS_GPUFILE", "PBS_NODEFILE", "PBS_WALLTIME"};

bool is_in_name(char c) { return text::is_letter(c) || text::is_digit(c) || c == '_'; }

/// Fills in `$NAME` and `${NAME}`. One that the job does not have stays as it is.
Pattern expand(std::string_view text, const Variables& own, const std::vector<std::string>& environment) {
  Pattern expanded;
  while (const std::optional<Mention> mention = take_mention(text)) {
    const std::string name{mention->name};
    const auto shared = std::ranges::find_if(
        environment, [&](const std::string& entry) { return entry.starts_with(name + '='); });
    expanded += mention->before;
    expanded += own.contains(name)            ? own.at(name)
                : shared != environment.end() ? Pattern{shared->substr(name.size() + 1)}
                                              : Pattern{mention->typed};
  }
  return expanded + text;
}

/// Takes `host:` off the path. Returns whether there was one.
bool take_host(Stream stream, std::string_view& path, const protocol::PoolInfo& pool) {
  const std::string_view host = path.substr(0, path.find(':'));
  const auto is_in_host = [](char c) { return is_in_name(c) || c == '-' || c == '.'; };
  if (host.size() == path.size() || !std::ranges::all_of(host, is_in_host)) return false;
  if (!host.empty() && host != "localhost" && !is_same_host(host, os::host_name()) &&
      !is_same_host(host, client::name_of_this_node(pool))) {
    warn(fmt::format("-{} {}: the file is written on this machine, and not on {}", static_cast<char>(stream),
                     path, host));
  }
  path.remove_prefix(host.size() + 1);
  return true;
}

/// Torque writes the file when the job has ended, so a script may make the folder itself. Here it is opened
/// first.
void make_folder_for(Stream stream, const Pattern& path) {
  const auto folder_of = [&](std::uint32_t number) {
    return std::filesystem::path{path.for_job(number, number)}.parent_path();
  };
  std::error_code ignored;  // The checks of the submission report it.
  if (folder_of(0) == folder_of(1) && std::filesystem::create_directories(folder_of(0), ignored))
    warn(fmt::format("the folder {} of -{} did not exist, and has been made", folder_of(0).string(),
                     static_cast<char>(stream)));
}

}  // namespace

Variables Identity::variables() const {
  const Pattern index = is_array ? "[" + Pattern::task() + "]" : Pattern{};
  Variables variables{
      {"PBS_JOBID", Pattern::set_id() + index + "." + server},
      {"PBS_JOBNAME", is_array && !is_pro_array ? Pattern{name} + "-" + Pattern::task() : Pattern{name}},
      {"PBS_QUEUE", queue},
      {"PBS_NUM_NODES", std::to_string(nodes)},
      {"PBS_NUM_PPN", std::to_string(cores_per_node)},
      {"PBS_NP", std::to_string(nodes * cores_per_node)},
      {"NCPUS", std::to_string(cores_per_node)}};
  if (walltime) variables["PBS_WALLTIME"] = std::to_string(walltime->count());
  if (is_array) variables["PBS_ARRAYID"] = Pattern::task();
  if (is_pro_array) {
    variables["PBS_ARRAY_INDEX"] = Pattern::task();
    variables["PBS_ARRAY_ID"] = Pattern::set_id() + "[]." + server;
  }
  return variables;
}

Folders Folders::of_caller() {
  const char* shells = std::getenv("PWD");
  Folders folders{std::filesystem::current_path(), posix::home_folder()};
  // The shell's name for it has no automounter's detours, and so holds on other nodes too.
  std::error_code ignored;
  if (shells != nullptr && *shells == '/' && std::filesystem::equivalent(shells, ".", ignored))
    folders.current = shells;
  folders.work = folders.current;
  return folders;
}

std::string Folders::resolve(std::string_view path) const {
  if (path == "~" || path.starts_with("~/")) return home + std::string{path.substr(1)};
  if (path == ".") return current;
  return path.starts_with('/') ? std::string{path}
                               : fmt::format("{}/{}", current, path.substr(path.starts_with("./") ? 2 : 0));
}

std::vector<std::string> shared_variables(const Options& options, const Identity& job, const Folders& folders,
                                          const protocol::PoolInfo& pool) {
  std::map<std::string, std::string> variables{
      {"HOME", folders.home}, {"USER", pool.user()}, {"LOGNAME", pool.user()}};
  for (const std::string& entry : os::whole_environment()) {
    const std::string name = entry.substr(0, entry.find('='));
    if (name.size() == entry.size() || name.starts_with("PBS_O_") || std::ranges::count(jobs_own, name) > 0)
      continue;
    // Without the latter, a job's own qsub would find another pool.
    if (options.exports_all || name == "ROOST_HOME") variables[name] = entry.substr(name.size() + 1);
  }
  for (const auto& [name, value] : options.variables) variables[name] = value;
  if (variables.contains("PATH")) variables[sent_path] = variables["PATH"];

  variables["PBS_O_HOME"] = folders.home;
  variables["PBS_O_LOGNAME"] = pool.user();
  for (const char* name : {"LANG", "LOGNAME", "MAIL", "PATH", "SHELL", "TZ"}) {
    if (const char* value = std::getenv(name)) variables[fmt::format("PBS_O_{}", name)] = value;
  }
  variables["PBS_O_HOST"] = client::name_of_this_node(pool);
  variables["PBS_O_QUEUE"] = job.queue;
  variables["PBS_O_SERVER"] = variables["PBS_SERVER"] = job.server;
  variables["PBS_O_WORKDIR"] = folders.work;
  if (!options.start_folder.empty()) variables["PBS_O_INITDIR"] = options.start_folder;
  variables["PBS_ENVIRONMENT"] = options.is_interactive ? "PBS_INTERACTIVE" : "PBS_BATCH";
  if (!options.is_interactive) variables["ENVIRONMENT"] = "BATCH";
  variables["PBS_VERSION"] = fmt::format("TORQUE-{}", torque_version);
  variables["PBS_NODENUM"] = variables["PBS_VNODENUM"] = "0";
  variables["PBS_TASKNUM"] = "1";

  std::vector<std::string> entries;
  entries.reserve(variables.size());
  for (const auto& [name, value] : variables) entries.push_back(fmt::format("{}={}", name, value));
  return entries;
}

std::vector<protocol::RunVariable> run_variables(const Booking& booking) {
  using protocol::RunVariable;
  std::vector<RunVariable> variables;
  const auto add_file = [&](const char* name, RunVariable::Each each, std::string line) {
    RunVariable& variable = variables.emplace_back();
    variable.set_name(name);
    variable.set_each(each);
    variable.set_text(std::move(line));
    variable.set_is_file(true);
  };
  const auto ranks = static_cast<std::size_t>(booking.ranks_per_node.value_or(1));
  add_file("PBS_NODEFILE", booking.ranks_per_node ? RunVariable::NODE : RunVariable::CORE,
           text::join(std::vector<std::string_view>(ranks, "{node}"), "\n"));
  add_file("PBS_GPUFILE", RunVariable::CARD, "{node}-gpu{card}");
  return variables;
}

Pattern stream_path(Stream stream, std::string_view typed, const Identity& job, const Folders& folders,
                    const std::vector<std::string>& environment, const protocol::PoolInfo& pool) {
  const std::string& base = take_host(stream, typed, pool) ? folders.home
                            : typed.empty()                ? folders.work
                                                           : folders.current;
  if (typed == "/dev/null") return {};
  const std::string text =
      text::replace_all(typed.starts_with('~') ? folders.resolve(typed) : std::string{typed}, "^array_index^",
                        "${PBS_ARRAY_INDEX}");
  Pattern path = expand(text, job.variables(), environment);
  if (!path.for_job(0, 0).starts_with('/')) path = Pattern{base} + "/" + path;

  const std::string sample = path.for_job(0, 0);
  const bool has_default_name = sample.ends_with('/') || os::is_folder(sample);
  if (has_default_name) {
    // The rest of the name must fit too.
    constexpr std::size_t longest_stem = 230;
    path +=
        fmt::format("{}{}.{}", sample.ends_with('/') ? "" : "/",
                    text::replace_all(job.name.substr(0, longest_stem), "/", "_"), static_cast<char>(stream));
    path += Pattern::set_id();
  }
  if (job.is_array && (has_default_name || !job.is_pro_array))
    path += (job.is_pro_array ? "." : "-") + Pattern::task();
  make_folder_for(stream, path);
  return path;
}

std::optional<Mention> take_mention(std::string_view& text) {
  for (std::size_t dollar = 0; (dollar = text.find('$', dollar)) != npos; ++dollar) {
    const bool has_braces = text.substr(dollar).starts_with("${");
    const std::string_view rest = text.substr(dollar + (has_braces ? 2 : 1));
    const std::string_view name{rest.begin(), std::ranges::find_if_not(rest, is_in_name)};
    if (name.empty() || text::is_digit(name.front()) ||
        (has_braces && !rest.substr(name.size()).starts_with('}')))
      continue;
    const Mention mention{text.substr(0, dollar), text.substr(dollar, name.size() + (has_braces ? 3 : 1)),
                          name};
    text.remove_prefix(dollar + mention.typed.size());
    return mention;
  }
  return std::nullopt;
}

bool is_kept(Stream stream, std::string_view keep_files) {
  // PBS Pro's `d` has it written where it is wanted in the end.
  return keep_files.find(static_cast<char>(stream)) != npos && keep_files.find('d') == npos;
}

}  // namespace roost::torque

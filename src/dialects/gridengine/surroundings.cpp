#include "dialects/gridengine/surroundings.h"

#include <algorithm>
#include <cstdlib>
#include <filesystem>

#include <fmt/core.h>

#include "client/nodes.h"
#include "dialects/gridengine/attributes.h"
#include "dialects/gridengine/places.h"
#include "launch/stream_names.h"
#include "os/environment.h"
#include "os/exists.h"
#include "os/identity.h"
#include "os/tree.h"
#include "protocol/run_variables.h"
#include "protocol/staging.h"
#include "text/printable.h"
#include "text/strings.h"

namespace roost::gridengine {
namespace {

using posix::Pattern;

constexpr std::size_t npos = std::string_view::npos;
constexpr std::string_view node_macro = "$$(Machine)";

std::string queue_of(const Booking& booking, const protocol::PoolInfo& pool) {
  const std::string& usual = pool.policy().default_queue();
  return booking.queue.value_or(usual.empty() ? std::string{default_queue} : usual);
}

class Paths {
 public:
  Paths(Options& options, const Owner& owner, const protocol::PoolInfo& pool)
      : options_{options},
        owner_{owner},
        pool_{pool},
        name_{text::replace_all(options.settings.name.value_or(""), "/", "_")} {}

  /// A comma parts the list only if a host is named, so it may stand in an ordinary path.
  std::string choose(std::string_view flag, const char* attribute) const {
    std::string list = options_.label(attribute);
    std::optional<std::string_view> general, particular;
    bool names_a_host = false;
    for (const std::string_view entry : text::split(list, ",")) {
      const std::size_t colon = entry.find(':');
      const std::string_view host = entry.substr(0, colon), path = entry.substr(colon + 1);
      if (colon == npos || (colon > 0 && !is_host(host, path))) {
        general = entry;
      } else {
        (colon == 0 ? general : particular) = path;
        names_a_host = true;
      }
    }
    if (!names_a_host) return list;
    if (!particular || pool_.nodes_size() < 2) return std::string{particular ? *particular : *general};
    const std::string_view chosen = general.value_or(*particular);
    options_.warnings.insert(
        fmt::format("{} cannot have a path for each host, so it is {} on all", flag, chosen));
    return std::string{chosen};
  }

  /// With `~`, and the pseudo-variables that are known by now.
  std::string expand(std::string_view path) const { return pattern(path, false).for_job(0, 0); }

  Pattern stream(std::string_view flag, const char* attribute, const std::string& directory,
                 bool names_node) const {
    const std::string typed = choose(flag, attribute);
    const bool is_input = flag == "-i";
    if (is_input && typed.empty()) return {};
    Pattern path = pattern(typed, true, names_node);
    if (!path.for_job(0, 0).starts_with('/')) path = pattern_of(directory + '/', names_node) + path;
    const std::string example = path.for_job(0, 0);
    if (is_input || (!example.ends_with('/') && !os::is_folder(example))) return path;
    return path + (example.ends_with('/') ? "" : "/") + file_name(flag[1], names_node);
  }

  /// The default one, for the stream `o` or `e`.
  Pattern file_name(char stream, bool names_node = false) const {
    const Pattern name = pattern_of(fmt::format("{}.{}", name_, stream), names_node) + Pattern::set_id();
    return options_.tasks ? name + "." + Pattern::task() : name;
  }

 private:
  bool is_host(std::string_view host, std::string_view path) const {
    if (host.find_first_of("/$~*") != npos) return false;
    if (host_clause(host, pool_)) return true;
    if (path.find_first_of("/~$") != 0) return false;
    throw Denial{fmt::format("can't resolve hostname \"{}\"", text::printable(host))};
  }

  /// Where the node's name is filled in, the user's own text must not look like it.
  static Pattern pattern_of(std::string_view plain, bool names_node) {
    return names_node ? text::replace_all(plain, "$$(", "$$(DOLLARDOLLAR)(") : std::string{plain};
  }

  Pattern pattern(std::string_view path, bool is_for_each_job, bool names_node = false) const {
    Pattern whole;
    if (path.starts_with('~')) {
      const std::string user{path.substr(1, path.find('/') - 1)};
      const auto account = user.empty() ? std::nullopt : os::find_account(user);
      if (user.empty() || account) {
        whole = pattern_of(account ? account->home : owner_.home, names_node);
        path.remove_prefix(1 + user.size());
      }
    }
    std::vector<std::pair<std::string_view, Pattern>> meanings = {
        {"$HOME", pattern_of(owner_.home, names_node)},
        {"$USER", owner_.name},
        {"$JOB_NAME", pattern_of(name_, names_node)},
        {"$HOSTNAME", names_node ? node_macro : client::name_of_this_node(pool_)}};
    if (is_for_each_job) {
      meanings.emplace_back("$JOB_ID", Pattern::set_id());
      meanings.emplace_back("$TASK_ID", options_.tasks ? Pattern::task() : "0");
    }
    std::string plain;
    while (!path.empty()) {
      const auto meaning =
          std::ranges::find_if(meanings, [&](const auto& each) { return path.starts_with(each.first); });
      if (meaning == meanings.end()) {
        plain += path.front();
        path.remove_prefix(1);
      } else {
        whole += pattern_of(std::exchange(plain, {}), names_node) + meaning->second;
        path.remove_prefix(meaning->first.size());
      }
    }
    return whole + pattern_of(plain, names_node);
  }

  Options& options_;
  const Owner& owner_;
  const protocol::PoolInfo& pool_;
  std::string name_;
};

}  // namespace

Owner caller_as_owner(const protocol::PoolInfo& pool) { return {pool.user(), posix::home_folder()}; }

Streams streams_of(Options& options, const Owner& owner, const protocol::PoolInfo& pool) {
  const Paths paths{options, owner, pool};
  Streams streams{.directory = owner.home};
  if (const std::string typed = options.label(label::directory); !typed.empty()) {
    // That of -cwd is a real folder's name, whatever it looks like.
    streams.directory = std::filesystem::absolute(os::is_folder(typed) ? typed : paths.expand(typed));
    options.settings.labels[label::directory] = streams.directory;
  }
  const std::string outputs = options.label(label::output_paths) + options.label(label::error_paths);
  streams.name_the_node = pool.nodes_size() > 1 && outputs.find("$HOSTNAME") != npos;
  streams.input = paths.stream("-i", label::input_paths, streams.directory, false);
  streams.output = paths.stream("-o", label::output_paths, streams.directory, streams.name_the_node);
  const bool merges = options.is_on(label::merges_streams);
  streams.error = merges ? streams.output
                         : paths.stream("-e", label::error_paths, streams.directory, streams.name_the_node);
  const auto may_become_folder = [](const std::string& typed, const Pattern& path) {
    return !typed.empty() && !typed.ends_with('/') && !os::exists(path.for_job(0, 0));
  };
  if (may_become_folder(options.label(label::output_paths), streams.output))
    streams.names_in_folders[launch::output_name] = paths.file_name('o');
  if (may_become_folder(options.label(merges ? label::output_paths : label::error_paths), streams.error))
    streams.names_in_folders[launch::error_name] = paths.file_name(merges ? 'o' : 'e');
  return streams;
}

std::string shell_of(Options& options, const Owner& owner, const protocol::PoolInfo& pool) {
  const Paths paths{options, owner, pool};
  return paths.expand(paths.choose("-S", label::shells));
}

std::map<std::string, Pattern> job_variables(const Options& options, const Booking& booking,
                                             const Streams& streams, const protocol::PoolInfo& pool) {
  const auto number = [&](std::uint32_t posix::TaskRange::* field) {
    return options.tasks ? std::to_string((*options.tasks).*field) : "undefined";
  };
  const std::string name = options.settings.name.value_or("");
  const std::string nodes = std::to_string(booking.needs.nodes.value_or(1));
  std::map<std::string, Pattern> variables = {
      {"JOB_ID", Pattern::set_id()},
      {"JOB_NAME", name},
      {"REQUEST", name},
      {"REQNAME", name},
      {"QUEUE", queue_of(booking, pool)},
      {"NSLOTS", std::to_string(booking.slots)},
      {"NHOSTS", nodes},
      {"NQUEUES", nodes},
      {"SGE_ACCOUNT", options.label(label::account)},
      {"SGE_TASK_ID", options.tasks ? Pattern::task() : "undefined"},
      {"SGE_TASK_FIRST", number(&posix::TaskRange::first)},
      {"SGE_TASK_LAST", number(&posix::TaskRange::last)},
      {"SGE_TASK_STEPSIZE", number(&posix::TaskRange::step)},
      {"PWD", streams.directory},
      {"SGE_CWD_PATH", streams.directory},
      {"SGE_STDIN_PATH", streams.input.empty() ? "/dev/null" : streams.input},
  };
  variables.insert(streams.names_in_folders.begin(), streams.names_in_folders.end());
  if (!streams.name_the_node)
    variables.insert({{"SGE_STDOUT_PATH", streams.output}, {"SGE_STDERR_PATH", streams.error}});
  if (const std::string environment = options.label(label::parallel_environment); !environment.empty())
    variables["PE"] = environment;
  return variables;
}

std::map<std::string, Pattern> submit_variables(const Owner& owner, const protocol::PoolInfo& pool) {
  std::map<std::string, Pattern> variables = {
      {"ENVIRONMENT", "BATCH"},
      {"HOME", owner.home},
      {"USER", owner.name},
      {"LOGNAME", owner.name},
      {"SHELL", "/bin/sh"},
      {"SGE_CELL", "default"},
      {"SGE_O_HOST", client::name_of_this_node(pool)},
      {"SGE_O_WORKDIR", std::filesystem::current_path().string()},
  };
  for (const char* name : {"HOME", "LOGNAME", "MAIL", "PATH", "SHELL", "TZ"}) {
    if (const char* value = std::getenv(name)) variables[fmt::format("SGE_O_{}", name)] = value;
  }
  // With these, a job that submits others speaks the same dialect to the same pool.
  for (const char* name : {"SHELL", "SGE_ROOT", "SGE_CELL", "SGE_CLUSTER_NAME", "ROOST_HOME"}) {
    if (const char* value = std::getenv(name)) variables[name] = value;
  }
  if (const client::NodeStatus* here = client::find_node(pool, client::name_of_this_node(pool))) {
    variables["ARC"] = variables["SGE_ARCH"] = architecture_of(here->node());
    variables["SGE_BINARY_PATH"] = here->node().programs();
  }
  return variables;
}

std::vector<std::string> exported_variables() {
  std::vector<std::string> entries = os::whole_environment();
  std::erase_if(entries, [](const std::string& entry) {
    const std::string_view name = split_pair(entry).first;
    return name == "PE" || name == "TMPDIR" || name == "TMP" || name.starts_with("SGE_STD");
  });
  return entries;
}

std::vector<protocol::RunVariable> run_variables(const Options& options, const Booking& booking,
                                                 const protocol::PoolInfo& pool) {
  using protocol::RunVariable;
  std::vector<RunVariable> variables;
  const auto add = [&](const std::string& name, std::string text,
                       RunVariable::Each each = RunVariable::ONCE) {
    RunVariable& variable = variables.emplace_back();
    variable.set_name(name);
    variable.set_text(std::move(text));
    variable.set_each(each);
    variable.set_is_file(each == RunVariable::NODE || each == RunVariable::CORE);
  };
  add("HOSTNAME", "{node}");
  add("RESTARTED", "{restarted}");
  add("SGE_JOB_SPOOL_DIR", "{scratch}");
  add("SGE_HGR_gpu", "{card}", RunVariable::OWN_CARD);
  if (!options.is_binary)
    add("JOB_SCRIPT", fmt::format("{}/script", protocol::run_files_folder("{scratch}")));
  if (options.label(label::parallel_environment).empty()) return variables;
  // The usual set-up for MPICH makes it, and many sites' scripts hand it to mpirun.
  add(fmt::format("{}machines", protocol::in_temporary_folder), "{node}", RunVariable::CORE);
  add("PE_HOSTFILE", fmt::format("{{node}} {{cores}} {}@{{node}} UNDEFINED", queue_of(booking, pool)),
      RunVariable::NODE);
  return variables;
}

}  // namespace roost::gridengine

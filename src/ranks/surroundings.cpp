#include "ranks/surroundings.h"

#include <algorithm>
#include <array>
#include <filesystem>

#include "os/environment.h"
#include "os/shortcut.h"
#include "ranks/moved_folder.h"
#include "ranks/places.h"
#include "text/strings.h"

namespace roost::ranks {
namespace {

namespace fs = std::filesystem;

constexpr const char* job_folder_variable = "_CONDOR_JOB_IWD";

constexpr std::array<std::string_view, 13> each_nodes_own = {"CUDA_VISIBLE_DEVICES",
                                                             "GPU_DEVICE_ORDINAL",
                                                             "HOME",
                                                             "HOSTNAME",
                                                             "NVIDIA_VISIBLE_DEVICES",
                                                             "ROOST_GPU_INDICES",
                                                             "ROOST_HOME",
                                                             "ROOST_NODE",
                                                             "ROOST_NODEFILE",
                                                             "ROOST_RSH",
                                                             run_variables_list,
                                                             "XLA_PYTHON_CLIENT_MEM_FRACTION",
                                                             "_CONDOR_*"};

bool is_each_nodes_own(std::string_view name) {
  return std::ranges::any_of(each_nodes_own, [&](std::string_view own) {
    return own.ends_with('*') ? name.starts_with(own.substr(0, own.size() - 1)) : name == own;
  });
}

void add_entry(Variables& variables, std::string_view entry) {
  const std::size_t equals = entry.find('=');
  if (equals != std::string_view::npos) variables.emplace(entry.substr(0, equals), entry.substr(equals + 1));
}

/// Wherever the text has `from` as a path or as the start of one.
std::string with_folder_moved(std::string text, const std::string& from, const std::string& to) {
  for (std::size_t at = 0; !from.empty() && (at = text.find(from, at)) != std::string::npos;) {
    const std::size_t end = at + from.size();
    const bool is_whole = end == text.size() || text[end] == '/' || text[end] == ':';
    if (is_whole) text.replace(at, from.size(), to);
    at += is_whole ? to.size() : from.size();
  }
  return text;
}

bool starts_an_mpi_daemon(const Command& command) {
  return std::ranges::any_of(std::array{"orted", "prted", "pmi_proxy"}, [&](const char* name) {
    return command.text().find(name) != std::string::npos;
  });
}

std::string folder_for(const Command& command, const Variables& own) {
  const std::string job_folder = value_of(own, job_folder_variable);
  const std::string base = command.base() == Command::SCRATCH ? value_of(own, scratch_variable) : job_folder;
  std::error_code ignored;
  if (command.base() != Command::ROOT && fs::is_directory(base + command.below_base(), ignored))
    return base + command.below_base();
  return fs::is_directory(command.folder(), ignored) ? command.folder() : job_folder;
}

}  // namespace

Variables own_variables() {
  Variables variables;
  for (const std::string& entry : os::whole_environment()) add_entry(variables, entry);
  return variables;
}

std::string value_of(const Variables& variables, const std::string& name) {
  const auto found = variables.find(name);
  return found == variables.end() ? "" : found->second;
}

Command command_from_here(std::string text) {
  Command command;
  command.set_text(std::move(text));
  for (std::string& entry : os::whole_environment()) command.add_environment(std::move(entry));

  const std::string real = fs::current_path(), typed = os::variable("PWD");
  std::error_code ignored;
  command.set_real_folder(real);
  command.set_folder(typed.starts_with('/') && fs::equivalent(typed, real, ignored) ? typed : real);
  // Either folder may lie in the other, and the inner counts.
  std::size_t longest = 0;
  for (const Command::Base base : {Command::JOB_FOLDER, Command::SCRATCH}) {
    const std::string folder = fs::canonical(
        os::variable(base == Command::SCRATCH ? scratch_variable : job_folder_variable), ignored);
    if (folder.size() <= longest || !(real + '/').starts_with(folder + '/')) continue;
    longest = folder.size();
    command.set_base(base);
    command.set_below_base(real.substr(longest));
  }
  return command;
}

Surroundings surroundings_for(const Command& command, const Variables& own) {
  Variables callers;
  for (const std::string& entry : command.environment()) add_entry(callers, entry);
  const std::string callers_scratch = value_of(callers, scratch_variable);
  const std::string callers_temporary = value_of(callers, "TMPDIR");

  Surroundings here{folder_for(command, own), own};
  const std::string listed = value_of(own, run_variables_list);
  const std::vector<std::string_view> of_this_run = text::split(listed);
  for (const auto& [name, value] : callers) {
    if (is_each_nodes_own(name) || std::ranges::count(of_this_run, name) > 0) continue;
    std::string& moved = here.variables[name];
    moved = with_folder_moved(value, callers_scratch, value_of(own, scratch_variable));
    if (callers_temporary.starts_with(os::Shortcut::prefix))
      moved = with_folder_moved(moved, callers_temporary, value_of(own, "TMPDIR"));
  }
  here.variables["PWD"] = here.folder;

  std::error_code ignored;
  const bool has_moved = !fs::equivalent(here.folder, command.folder(), ignored) ||
                         !fs::equivalent(here.folder, command.real_folder(), ignored);
  if (has_moved && starts_an_mpi_daemon(command)) {
    here.variables[moved_folder::typed] = command.folder();
    here.variables[moved_folder::real] = command.real_folder();
    here.variables[moved_folder::here] = here.folder;
  }
  return here;
}

}  // namespace roost::ranks

// What runs, where, and with which arguments, variables and streams.
#include <algorithm>

#include <fmt/core.h>

#include "macro/lines.h"
#include "protocol/submission.pb.h"
#include "submit/quoting.h"
#include "submit/rules.h"
#include "submit/words.h"
#include "text/strings.h"

namespace roost::submit {
namespace {

enum class Container { none, docker, any };

struct UniverseChoice {
  Universe universe = Universe::vanilla;
  Container container = Container::none;
  std::optional<Given> given;
};

UniverseChoice choose_universe(Draft& job) {
  using enum Universe;
  UniverseChoice choice{.given = job.value("universe")};
  if (choice.given) {
    static constexpr Universe universes[] = {vanilla, local, scheduler, parallel, grid,
                                             java,    vm,    vanilla,   vanilla};
    const auto number = text::to_number<std::int64_t>(choice.given->text);
    if (number && std::ranges::count(universes, Universe{*number}) > 0)
      return {Universe{*number}, {}, choice.given};
    if (text::equal_ignoring_case(choice.given->text, "standard")) {
      choice.given->fail("the standard universe no longer exists, in HTCondor either",
                         "write `universe = vanilla`");
    }
    const std::size_t which = choice.given->one_of(
        {"vanilla", "local", "scheduler", "parallel", "grid", "java", "vm", "docker", "container"});
    choice.universe = universes[which];
    if (which >= 7) choice.container = which == 7 ? Container::docker : Container::any;
  }
  if (choice.universe == vanilla && choice.container == Container::none &&
      (job.text("docker_image") || job.text("container_image"))) {
    choice.container = Container::any;
  }
  return choice;
}

Given needed(const std::optional<Given>& given, const UniverseChoice& choice, std::string_view line) {
  if (!given) choice.given->fail("this universe needs another command", fmt::format("add a line `{}`", line));
  return *given;
}

void set_container(Draft& job, const UniverseChoice& choice) {
  const std::optional<Given> docker = job.text("docker_image");
  if (choice.container == Container::docker) {
    job.set("WantDocker", true);
    job.set("DockerImage", unquoted(needed(docker, choice, "docker_image = IMAGE").text));
    return;
  }
  job.set("WantContainer", true);
  const std::optional<Given> image = job.text("container_image");
  if (docker && image) image->fail("a job cannot have both a container_image and a docker_image");
  if (docker) {
    job.set("DockerImage", unquoted(docker->text));
  } else {
    job.set("ContainerImage", unquoted(needed(image, choice, "container_image = IMAGE").text));
  }
}

void set_universe(Draft& job) {
  const UniverseChoice choice = choose_universe(job);
  job.set("JobUniverse", static_cast<std::int64_t>(choice.universe));
  if (choice.container != Container::none) {
    set_container(job, choice);
  } else if (choice.universe == Universe::parallel) {
    const Given count = needed(job.value("machine_count"), choice, "machine_count = 1");
    const std::int64_t machines = job.integer(count);
    if (machines < 1) count.fail_to_be("1 or more");
    job.set("MinHosts", machines);
    job.set("MaxHosts", machines);
  } else if (choice.universe == Universe::grid) {
    Given resource = needed(job.text("grid_resource"), choice, "grid_resource = TYPE ...");
    job.set("GridResource", resource.text);
    resource.text = std::string{text::split(resource.text, text::blanks).front()};
    resource.one_of({"condor", "batch", "arc", "ec2", "gce", "azure", "pbs", "lsf", "sge", "slurm"});
  } else if (choice.universe == Universe::vm) {
    job.set("JobVMType", text::lower(needed(job.value("vm_type"), choice, "vm_type = kvm").text));
    job.set("JobVMMemory",
            job.size(needed(job.value("vm_memory"), choice, "vm_memory = 1G"), text::SizeUnit::mib));
  } else if (choice.universe == Universe::java) {
    needed(job.text("arguments"), choice, "arguments = MainClass");
  }
}

std::string initial_folder(Draft& job) {
  const std::string& directory = job.index().submission().directory();
  const std::optional<Given> given = job.text("initialdir");
  if (!given) return directory;
  std::string folder = full_path(directory, given->text);
  while (folder.size() > 1 && folder.ends_with('/')) folder.pop_back();
  return folder;
}

void set_program(Draft& job) {
  const protocol::Submission& submission = job.index().submission();
  const std::optional<bool> transferred = job.boolean("transfer_executable");
  if (!submission.command_line().interpreter().empty()) {  // The name is only a label.
    job.set("Cmd", job.expand(submission.command_line().program(), "executable"));
    job.set("TransferExecutable", false);
    return;
  }
  if (submission.has_command_line()) {
    job.set("Cmd",
            full_path(submission.directory(), job.expand(submission.command_line().program(), "executable")));
    if (transferred) job.set("TransferExecutable", *transferred);
    return;
  }
  if (job.text("shell")) {
    job.set("Cmd", "/bin/sh");
    job.set("TransferExecutable", false);
    return;
  }

  const UniverseChoice choice = choose_universe(job);
  const std::optional<Given> program = job.text("executable");
  if (!program && choice.container == Container::none) {
    throw JobError{
        {"executable", "there is no program to run", "add a line `executable = PROGRAM` before `queue`"}};
  }
  if (!program || choice.universe == Universe::vm) {
    job.set("Cmd", program ? program->text : "");
    job.set("TransferExecutable", false);
    return;
  }
  if (transferred) job.set("TransferExecutable", *transferred);
  // As in HTCondor, a program that is not transferred is sought in the job's own folder.
  job.set("Cmd", transferred == false ? program->text : full_path(submission.directory(), program->text));
}

void set_arguments(Draft& job) {
  const protocol::Submission& submission = job.index().submission();
  if (submission.has_command_line()) {
    std::string words;
    for (const std::string& text : submission.command_line().arguments()) {
      append_word(words, job.expand(text, "arguments"));
    }
    job.set("Arguments", std::move(words));
  } else if (const std::optional<Given> script = job.text("shell")) {
    job.set("Arguments", join_words(std::initializer_list<std::string_view>{"-c", script->text}));
  } else if (const std::optional<Given> given = job.text("arguments")) {
    if (given->text.starts_with('"')) {
      job.set("Arguments", join_words(split_words(new_syntax_words(*given))));
    } else {
      job.set("Args", old_syntax_arguments(*given));
    }
  } else if (!job.custom_value("Args")) {
    job.set("Arguments", "");
  }
}

void set_environment(Draft& job) {
  Variables variables;
  const std::vector<std::string_view> inherited = inherited_variables(job);
  // A set whose jobs all inherit the same holds those variables itself.
  if (job.index().submission().environment().empty()) {
    for (const std::string_view pair : inherited) {
      variables.emplace(pair.substr(0, pair.find('=')), pair.substr(pair.find('=') + 1));
    }
  }
  // `env` is the command's oldest name, and also what people call a macro for their conda environment.
  if (const auto given = job.text("env"); given && given->text.find('=') != std::string::npos) {
    read_variables(*given, variables);
  }
  if (const auto given = job.text("environment")) read_variables(*given, variables);
  if (variables.empty()) return;
  std::string words;
  for (const auto& [name, value] : variables) append_word(words, fmt::format("{}={}", name, value));
  job.set("Environment", std::move(words));
}

void set_stream(Draft& job, std::string_view command, std::string_view attribute) {
  if (std::optional<Given> given = job.text(command)) job.set(attribute, std::move(given->text));
}

void set_log(Draft& job, std::string_view command, std::string_view attribute) {
  if (const auto given = job.text(command)) job.set(attribute, full_path(initial_folder(job), given->text));
}

constexpr Rule rules[] = {
    {"JobUniverse MinHosts MaxHosts WantDocker WantContainer DockerImage ContainerImage GridResource "
     "JobVMType JobVMMemory",
     set_universe},
    {"Cmd TransferExecutable", set_program},
    {"Arguments Args", set_arguments},
    {"Environment", set_environment},
    {"Iwd", [](Draft& job) { job.set("Iwd", initial_folder(job)); }},
    {"In", [](Draft& job) { set_stream(job, "input", "In"); }},
    {"Out", [](Draft& job) { set_stream(job, "output", "Out"); }},
    {"Err", [](Draft& job) { set_stream(job, "error", "Err"); }},
    {"UserLog", [](Draft& job) { set_log(job, "log", "UserLog"); }},
    {"DAGManNodesLog", [](Draft& job) { set_log(job, "dagman_log", "DAGManNodesLog"); }},
};

}  // namespace

std::span<const Rule> program_rules() { return rules; }

Universe universe_of(Draft& job) { return choose_universe(job).universe; }

std::string full_path(std::string_view folder, std::string_view path) {
  if (path.starts_with('/')) return std::string{path};
  while (path.starts_with("./")) path.remove_prefix(std::min(path.find_first_not_of('/', 1), path.size()));
  std::string full{folder};
  if (path.empty() || path == ".") return full;
  if (!full.ends_with('/')) full += '/';
  return full.append(path);
}

std::vector<std::string_view> inherited_variables(Draft& job) {
  const std::optional<Given> given = job.value("getenv");
  if (!given) return {};
  std::optional<bool> all = macro::parse_boolean(given->text);
  if (const auto number = text::to_number<int>(given->text)) all = *number != 0;
  if (all == false) return {};
  const std::vector<std::string_view> patterns = text::split(all ? "*" : unquoted(given->text), ",; \t\n");
  std::vector<std::string_view> pairs;
  for (const std::string_view pair : job.index().submission().macro_environment()) {
    if (is_selected(pair.substr(0, pair.find('=')), patterns)) pairs.push_back(pair);
  }
  return pairs;
}

}  // namespace roost::submit

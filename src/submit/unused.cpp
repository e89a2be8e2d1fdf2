#include "submit/unused.h"

#include <algorithm>
#include <utility>

#include <fmt/core.h>

#include "macro/lines.h"
#include "submit/commands.h"
#include "text/strings.h"

namespace roost::submit {
namespace {

using macro::Definition;
using macro::Diagnostic;
using macro::Severity;

/// Enough to go on with.
constexpr std::size_t most_warnings = 20;

/// What other batch systems, or plain English, call a command.
constexpr std::pair<std::string_view, std::string_view> everyday_names[] = {
    {"memory mem ram req_memory require_memory required_memory memory_request", "request_memory"},
    {"cpus cpu ncpus num_cpus cores threads req_cpus require_cpus required_cpus cpu_request", "request_cpus"},
    {"gpus gpu ngpus num_gpus req_gpus required_gpus gpu_request", "request_gpus"},
    {"gpu_memory gpu_mem gpumem vram", "request_gpu_memory"},
    {"disk scratch req_disk require_disk required_disk disk_request", "request_disk"},
    {"in infile input_file", "input"},
    {"input_files transfer_files", "transfer_input_files"},
    {"output_files", "transfer_output_files"},
    {"get_environment copy_env", "getenv"},
    {"out outfile output_file", "output"},
    {"err errfile error_file", "error"},
    {"logfile log_file", "log"},
    {"exe exec program command", "executable"},
    {"cwd workdir working_dir working_directory initial_working_dir initdir", "initialdir"},
    {"name job_name jobname", "batch_name"},
    {"time walltime timeout time_limit", "allowed_execute_duration"},
    {"retries", "max_retries"},
};

std::string unused_fix(const std::string& name) {
  for (const auto& [names, command] : everyday_names) {
    if (std::ranges::count(text::split(names), text::lower(name)) > 0)
      return fmt::format("did you mean `{}`?", command);
  }
  return "for an attribute of the job, write " + macro::backquoted('+' + name);
}

/// For a command that only counts together with another, or that another overrules.
std::string idle_command_fix(std::string_view command) {
  if (command == "machine_count") return "it is for `universe = parallel`; `request_cpus` asks for cores";
  if (command == "require_gpus" || command.starts_with("gpus_"))
    return "they ask for no GPU: add `request_GPUs = 1`";
  if (command == "retry_request_memory") return "`request_memory = auto` retries by itself";
  if (command.starts_with("retry_request_memory"))
    return "`retry_request_memory` and `request_memory = auto` overrule it";
  return {};
}

/// `+request_memory`. No attribute that a command sets has a `_`.
bool is_command_with_plus(std::string_view name) {
  const std::string_view attribute = custom_attribute(name).value_or("");
  return attribute.find('_') != std::string_view::npos && find_command(attribute);
}

bool is_used(const Reading& reading, const NameSet& read, std::string_view name) {
  return reading.referred_to.contains(name) || read.contains(name);
}

Diagnostic about(const Definition& definition, Severity severity, std::string message, std::string fix = {}) {
  const bool has_plus = custom_attribute(definition.name) && definition.position &&
                        definition.position.source->text()[definition.position.offset] == '+';
  return {severity, definition.position, std::move(message), std::move(fix),
          definition.name.size() - (has_plus ? 2 : 0)};
}

Diagnostic about_unused(const Definition& definition) {
  const std::string name = macro::backquoted(definition.name);
  if (const std::optional<std::string_view> attribute = custom_attribute(definition.name)) {
    return about(definition, Severity::warning,
                 fmt::format("roost sets {} itself, so this has no effect", *attribute));
  }
  if (is_foreign_command(definition.name))
    return about(definition, Severity::warning, name + " has no effect in roost");
  if (const std::optional<Spelling> spelling = find_command(definition.name)) {
    return about(definition, Severity::warning, name + " has no effect on these jobs",
                 idle_command_fix(spelling->command->name));
  }
  return about(definition, Severity::warning, name + " is not a command, and nothing uses it",
               unused_fix(definition.name));
}

bool asks_for_nothing(std::string_view value) {
  value = macro::without_comment(value);
  return value.empty() || value == "0" || macro::parse_boolean(value) == false ||
         text::equal_ignoring_case(value, "never");
}

std::size_t seen_by_jobs(const Reading& reading) {
  return reading.statements.empty() ? 0 : reading.statements.back().definitions;
}

}  // namespace

std::vector<Diagnostic> find_unused(const Reading& reading, const NameSet& read) {
  std::vector<Diagnostic> found;
  if (reading.statements.empty()) return found;
  // DAGMan defines the first six for every node, and the next steers the checks.
  NameSet reported{"JOB",        "RETRY",        "DAGManJobId",     "DAG_PARENT_NAMES",
                   "DAG_STATUS", "FAILED_COUNT", "skip_filechecks", "Item"};
  for (std::size_t i = 0; i < reading.definitions.size() && found.size() < most_warnings; ++i) {
    const Definition& definition = reading.definitions[i];
    if (i >= seen_by_jobs(reading)) {
      found.push_back(about(definition, Severity::warning,
                            "this comes after the last job is queued, so it has no effect",
                            "move it above `queue`"));
    } else if (is_command_with_plus(definition.name) && reported.insert(definition.name).second) {
      found.push_back(
          about(definition, Severity::warning,
                "this only sets an attribute of the job, and is not the command of that name",
                "write " + macro::backquoted(fmt::format("{} = ...", *custom_attribute(definition.name)))));
    } else if (!is_used(reading, read, definition.name) && reported.insert(definition.name).second) {
      found.push_back(about_unused(definition));
    }
  }
  auto statement = reading.statements.begin();
  for (const Reading::Set& set : reading.sets) {
    for (const protocol::Batch& batch : set.submission->batches()) {
      for (const std::string& name : batch.variables()) {
        if (found.size() >= most_warnings || is_used(reading, read, name) || !reported.insert(name).second)
          continue;
        found.push_back({Severity::warning, statement->position,
                         "nothing uses the variable " + macro::backquoted(name),
                         "refer to it as " + macro::backquoted(fmt::format("$({})", name))});
      }
      ++statement;
    }
  }
  return found;
}

std::vector<Diagnostic> find_unsupported(const Reading& reading, const NameSet& read) {
  std::vector<Diagnostic> found;
  NameSet reported;
  for (const Definition& definition : std::span{reading.definitions}.first(seen_by_jobs(reading))) {
    const std::optional<Spelling> spelling = find_command(definition.name);
    if (!spelling || spelling->command->support == Support::full || !read.contains(definition.name)) continue;
    const Command& command = *spelling->command;
    const bool is_needed = command.support == Support::none;
    const bool is_own_macro = !is_needed && reading.referred_to.contains(definition.name);
    const bool is_off = asks_for_nothing(definition.value.text()) &&
                        (!is_needed || command.type == Type::boolean || command.type == Type::expression ||
                         definition.value.text().empty());
    if (is_own_macro || is_off || !reported.emplace(command.name).second) continue;
    found.push_back(is_needed
                        ? about(definition, Severity::error,
                                fmt::format("roost does not support {}", command.name), "remove this line")
                        : about(definition, Severity::warning,
                                fmt::format("roost records {}, but does not act on it", command.name)));
  }
  return found;
}

}  // namespace roost::submit

#include "submit/unused.h"

#include <algorithm>
#include <utility>

#include <fmt/core.h>

#include "macro/lines.h"
#include "submit/commands.h"
#include "text/nearest.h"
#include "text/strings.h"

namespace roost::submit {
namespace {

using macro::Definition;
using macro::Diagnostic;
using macro::Severity;

/// Enough to go on with, and it keeps a file of a million keys quick.
constexpr std::size_t most_warnings = 20, most_keys_compared = 2000;

/// Slips that are too many letters away to be found by counting.
constexpr std::pair<std::string_view, std::string_view> known_slips[] = {
    {"request_ram", "request_memory"},
    {"request_cores", "request_cpus"},
    {"request_threads", "request_cpus"},
    {"request_memory_mb", "request_memory"},
    {"request_disk_space", "request_disk"},
    {"request_diskspace", "request_disk"},
    {"requestmem", "request_memory"},
    {"max_retry", "max_retries"},
    {"should_transfer", "should_transfer_files"},
    {"when_to_transfer", "when_to_transfer_output"},
    {"when_to_transfer_files", "when_to_transfer_output"},
    {"when_to_transfer_output_files", "when_to_transfer_output"},
    {"transfer_inputs", "transfer_input_files"},
    {"transfer_outputs", "transfer_output_files"},
    {"initial_directory", "initialdir"},
    {"initialdirectory", "initialdir"},
};

std::string squeezed(std::string_view name) {
  std::string letters = text::lower(name);
  std::erase(letters, '_');
  return letters;
}

/// Short words lie close together (`fold`, `hold`), so they must begin alike and differ in one letter only.
std::optional<std::size_t> slip_distance(std::string_view typed, std::string_view meant) {
  const std::size_t allowed = std::min(typed.size(), meant.size()) >= 8 ? 2 : 1;
  if (typed.size() > meant.size() + allowed || meant.size() > typed.size() + allowed) return std::nullopt;
  const std::size_t distance = text::edit_distance(typed, meant);
  const bool is_swap = std::ranges::is_permutation(typed, meant);
  const bool is_short =
      meant.size() <= 4 && (typed.size() < 3 || (typed.front() != meant.front() && !is_swap));
  return distance > allowed || is_short ? std::nullopt : std::optional{distance};
}

std::optional<std::string> resource_meant(std::string_view typed, std::span<const std::string> declared) {
  std::vector<std::string_view> names{"cpus", "GPUs", "memory", "disk"};
  names.insert(names.end(), declared.begin(), declared.end());
  for (const std::string_view name : names) {
    if (typed.size() >= 3 && text::starts_with_ignoring_case(name, typed))
      return fmt::format("request_{}", name);
  }
  const std::optional<std::string_view> nearest = text::nearest(typed, names);
  return nearest ? std::optional{fmt::format("request_{}", *nearest)} : std::nullopt;
}

std::optional<std::string> command_meant(std::string_view typed, std::span<const std::string> resources) {
  const auto is_typed = [&](std::string_view word) { return text::equal_ignoring_case(word, typed); };
  const std::optional<std::string_view> resource = custom_resource(typed);
  if (resource &&
      std::ranges::any_of(resources, [&](auto& name) { return macro::NameEqual{}(name, *resource); })) {
    return std::nullopt;
  }
  for (const auto& [slip, meant] : known_slips) {
    if (is_typed(slip)) return std::string{meant};
  }
  if (resource) return resource_meant(*resource, resources);

  const std::string letters = squeezed(typed);
  std::optional<std::string> best;
  std::size_t least = letters.size();
  for (const std::string_view name : command_names()) {
    if (name == "env") continue;
    const std::optional<std::size_t> distance = slip_distance(letters, squeezed(name));
    if (!distance || *distance >= least) continue;
    least = *distance;
    best = name;
  }
  return best;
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
    const bool is_for_parallel = spelling->command->name == "machine_count";
    return about(definition, Severity::warning, name + " has no effect on these jobs",
                 is_for_parallel ? "it is for `universe = parallel`; `request_cpus` asks for cores" : "");
  }
  return about(
      definition, Severity::warning, name + " is not a command, and nothing uses it",
      fmt::format("for an attribute of the job, write {}", macro::backquoted('+' + definition.name)));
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

void refuse_near_misses(const Reading& reading, const NameSet& read, std::span<const std::string> resources) {
  NameSet compared;
  for (const Definition& definition : reading.definitions) {
    const std::string& name = definition.name;
    // Every `request_` line is read, whatever follows the prefix.
    const bool is_spoken_for =
        custom_resource(name) ? reading.referred_to.contains(name) : is_used(reading, read, name);
    if (is_spoken_for || name.find('.') != std::string::npos || find_command(name) ||
        is_foreign_command(name))
      continue;
    if (compared.size() == most_keys_compared) return;
    if (!compared.insert(name).second) continue;
    if (const std::optional<std::string> meant = command_meant(name, resources)) {
      throw macro::Error{about(definition, Severity::error,
                               macro::backquoted(name) + " is not a command, and nothing uses it",
                               fmt::format("did you mean `{}`?", *meant))};
    }
  }
}

std::vector<Diagnostic> find_unused(const Reading& reading, const NameSet& read) {
  std::vector<Diagnostic> found;
  if (reading.statements.empty()) return found;
  // DAGMan defines the first two for every node, and the third steers the checks.
  NameSet reported{"DAG_STATUS", "FAILED_COUNT", "skip_filechecks", "Item"};
  for (std::size_t i = 0; i < reading.definitions.size() && found.size() < most_warnings; ++i) {
    const Definition& definition = reading.definitions[i];
    if (i >= seen_by_jobs(reading)) {
      found.push_back(about(definition, Severity::warning,
                            "this comes after the last job is queued, so it has no effect",
                            "move it above `queue`"));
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

#include "submit/near_misses.h"

#include <algorithm>
#include <utility>

#include <fmt/core.h>

#include "macro/functions.h"
#include "macro/reference.h"
#include "submit/commands.h"
#include "submit/surroundings.h"
#include "text/nearest.h"
#include "text/strings.h"

namespace roost::submit {
namespace {

/// These keep a file of a million keys quick.
constexpr std::size_t most_keys_compared = 2000, most_references_compared = 20, most_spared = 100;

/// Slips that are too many letters away to be found by counting.
constexpr std::pair<std::string_view, std::string_view> known_slips[] = {
    {"request_ram", "request_memory"},
    {"request_cores", "request_cpus"},
    {"request_threads", "request_cpus"},
    {"request_memory_mb", "request_memory"},
    {"request_disk_space", "request_disk"},
    {"request_diskspace", "request_disk"},
    {"requestmem", "request_memory"},
    {"request_vram", "request_gpu_memory"},
    {"request_gpu_ram", "request_gpu_memory"},
    {"request_gpumem", "request_gpu_memory"},
    {"request_gpu_memory_mb", "request_gpu_memory"},
    {"request_memory_per_gpu", "request_gpu_memory"},
    {"requestgpumem", "request_gpu_memory"},
    {"gpus_min_memory", "gpus_minimum_memory"},
    {"gpu_min_memory", "gpus_minimum_memory"},
    {"gpus_minimum_mem", "gpus_minimum_memory"},
    {"gpus_min_capability", "gpus_minimum_capability"},
    {"gpu_min_capability", "gpus_minimum_capability"},
    {"gpus_max_capability", "gpus_maximum_capability"},
    {"retry_memory", "retry_request_memory"},
    {"retry_request_mem", "retry_request_memory"},
    {"request_memory_retry", "retry_request_memory"},
    {"retry_request_memory_increment", "retry_request_memory_increase"},
    {"retry_request_memory_maximum", "retry_request_memory_max"},
    {"max_retry", "max_retries"},
    {"should_transfer", "should_transfer_files"},
    {"when_to_transfer", "when_to_transfer_output"},
    {"when_to_transfer_files", "when_to_transfer_output"},
    {"when_to_transfer_output_files", "when_to_transfer_output"},
    {"transfer_inputs", "transfer_input_files"},
    {"transferinput", "transfer_input_files"},
    {"transferoutput", "transfer_output_files"},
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
  const std::size_t allowed = std::min(typed.size(), meant.size()) >= 9 ? 2 : 1;
  if (typed.size() > meant.size() + allowed || meant.size() > typed.size() + allowed) return std::nullopt;
  const std::size_t distance = text::edit_distance(typed, meant);
  const bool is_swap = std::ranges::is_permutation(typed, meant);
  const bool is_short =
      meant.size() <= 4 && (typed.size() < 3 || (typed.front() != meant.front() && !is_swap));
  return distance > allowed || is_short ? std::nullopt : std::optional{distance};
}

std::optional<std::string> resource_meant(std::string_view typed, std::span<const std::string> declared) {
  std::vector<std::string_view> names{"cpus", "GPUs", "memory", "disk", "gpu_memory"};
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

/// For text from a `$` on that looks like a reference and is none: what was meant.
std::optional<std::string> reference_meant(std::string_view typed) {
  static constexpr std::string_view counters[] = {"Process", "ProcId", "Cluster", "ClusterId",
                                                  "Item",    "Step",   "Row"};
  if (typed.starts_with("$(") && macro::closing(typed, 1) != std::string_view::npos) return std::nullopt;
  const bool is_bracketed = typed.starts_with("$(") || typed.starts_with("${");
  typed.remove_prefix(is_bracketed ? 2 : 1);
  const std::string_view word =
      typed.substr(0, std::min(typed.find_first_of("./"), macro::name_length(typed)));
  const std::string_view rest = typed.substr(word.size());
  // Only in this spelling: `$STEP` and `$item` may well be a shell's.
  if (std::ranges::count(counters, word) > 0) return fmt::format("`$({})`", word);
  if (is_bracketed || !rest.starts_with('(')) return std::nullopt;
  const std::string function = macro::is_function(word) ? std::string{word} : text::upper(word);
  if (function != "ENV" && !macro::is_function(function)) return std::nullopt;
  if (function == word && macro::closing(rest, 0) != std::string_view::npos) return std::nullopt;
  return fmt::format("`${}(...)`", function);
}

void find_false_references(const Reading& reading, std::vector<macro::Diagnostic>& found) {
  constexpr std::size_t most_dollars = 10'000, longest_reference = 1000;
  std::size_t dollars = 0;
  for (const macro::Definition& definition : reading.definitions) {
    const std::string_view value = definition.value.text();
    for (std::size_t at = 0; (at = macro::next_dollar(value, at)) != std::string_view::npos; ++at) {
      if (++dollars > most_dollars || found.size() == most_references_compared) return;
      const std::string_view typed = value.substr(at);
      const std::optional<std::string> meant =
          typed.size() > longest_reference ? std::nullopt : reference_meant(typed);
      if (!meant) continue;
      found.push_back({macro::Severity::warning, definition.value.position_at(at),
                       "this is no reference to a macro, so it stays as it is", "write " + *meant});
      break;
    }
  }
}

/// Visits each definition and then each queue variable.
template <typename Visit>
void for_each_key(const Reading& reading, const Visit& visit) {
  for (const macro::Definition& definition : reading.definitions) {
    visit(definition.name, definition.position, false);
  }
  if (reading.statements.empty()) return;
  auto statement = reading.statements.begin();
  for (const Reading::Set& set : reading.sets) {
    for (const protocol::Batch& batch : set.submission->batches()) {
      for (const std::string& name : batch.variables()) visit(name, statement->position, true);
      ++statement;
    }
  }
}

}  // namespace

void spare_own_macros(Reading& reading, std::span<const std::string> resources) {
  std::size_t spared = 0;
  for (const std::string& name : reading.referred_to) {
    // HTCondor has no command `after`, so its files are free to mean something else by the word.
    const bool is_own = text::equal_ignoring_case(name, "after") ||
                        (custom_resource(name) && command_meant(name, resources) && ++spared <= most_spared);
    if (!is_own) continue;
    for (const Reading::Set& set : reading.sets) set.submission->add_plain_macros(name);
  }
}

void refuse_near_misses(const Reading& reading, const NameSet& read, std::span<const std::string> resources) {
  NameSet compared;
  for_each_key(reading, [&](const std::string& name, const macro::Position& position, bool is_variable) {
    if (compared.size() == most_keys_compared || reading.referred_to.contains(name)) return;
    // Every `request_` line is read, whatever follows the prefix. A column of items may be unused on purpose.
    if (!custom_resource(name) && (is_variable || read.contains(name))) return;
    if (name.find('.') != std::string::npos || find_command(name) || !compared.insert(name).second) return;
    const std::optional<std::string> meant =
        is_foreign_command(name) ? std::nullopt : command_meant(name, resources);
    if (!meant) return;
    throw macro::Error{position, macro::backquoted(name) + " is not a command, and nothing uses it",
                       fmt::format("did you mean `{}`?", *meant), is_variable ? 1 : name.size()};
  });
}

std::vector<macro::Diagnostic> find_mistyped_references(const Reading& reading) {
  std::vector<macro::Diagnostic> found;
  find_false_references(reading, found);
  if (reading.references.empty() || reading.statements.empty()) return found;
  std::vector<std::string_view> names{"Process", "ProcId", "Cluster", "ClusterId", "JobId", "Step",
                                      "Row",     "Item",   "Node",    "ItemIndex", "DOLLAR"};
  std::ranges::copy(predefined_macros(), std::back_inserter(names));
  std::unordered_set<std::string_view, macro::NameHash, macro::NameEqual> defined{names.begin(), names.end()};
  for_each_key(reading,
               [&](const std::string& name, const macro::Position& /*position*/, bool /*is_variable*/) {
                 if (defined.insert(name).second && names.size() < most_keys_compared)
                   names.emplace_back(name);
               });

  std::size_t compared = 0;
  for (const auto& [name, position] : reading.references) {
    if (name.size() < 4 || defined.contains(name) || ++compared > most_references_compared) continue;
    if (const std::optional<std::string_view> meant = text::nearest(name, names)) {
      found.push_back({macro::Severity::warning, position,
                       macro::backquoted(name) + " is not defined, so this is empty",
                       fmt::format("did you mean `$({})`?", *meant), name.size()});
    }
  }
  return found;
}

}  // namespace roost::submit

#include "submit/surroundings.h"

#include <unistd.h>

#include <algorithm>

#include "model/node_placeholder.h"
#include "submit/rules.h"
#include "text/calendar.h"
#include "text/strings.h"

namespace roost::submit {
namespace {

constexpr std::string_view predefined_names[] = {
    "ARCH",      "OPSYS",       "OPSYSANDVER", "OPSYSMAJORVER", "OPSYSVER", "SPOOL", "IsLinux",
    "IsWindows", "SUBMIT_FILE", "SUBMIT_TIME", "YEAR",          "MONTH",    "DAY"};

bool names_command(const protocol::Submission& submission, std::string_view command,
                   bool (*says)(std::string_view text)) {
  const auto is_it = [&](std::string_view name) {
    const std::optional<Spelling> spelling = find_command(name);
    return spelling && spelling->command->name == command;
  };
  return std::ranges::any_of(submission.batches(), [&](const protocol::Batch& batch) {
    return std::ranges::any_of(batch.variables(), is_it) ||
           std::ranges::any_of(batch.macros(),
                               [&](const auto& macro) { return is_it(macro.name()) && says(macro.text()); });
  });
}

/// Nothing if the jobs differ in what they take.
std::optional<std::vector<std::string>> inherited_by_all(
    const std::shared_ptr<protocol::Submission>& submission) {
  const SetIndex index{submission};
  const SetIdentity identity;
  ParseCache cache;
  Draft job{index, identity, 0, cache};
  try {
    const std::vector<std::string_view> pairs = inherited_variables(job);
    if (job.scope().holds_until() < index.job_count()) return std::nullopt;
    return std::vector<std::string>{pairs.begin(), pairs.end()};
  } catch (const JobError&) {
    return std::nullopt;  // Checking the jobs reports it, with its place.
  }
}

}  // namespace

std::span<const std::string_view> predefined_macros() { return predefined_names; }

std::optional<std::string_view> Predefined::find(std::string_view name) {
  const auto is_it = [&](std::string_view other) { return text::equal_ignoring_case(name, other); };
  const auto* spelling = std::ranges::find_if(predefined_names, is_it);
  if (spelling == std::end(predefined_names)) return std::nullopt;
  if (const macro::Definition* known = known_.find(name)) return known->value.text();
  const std::optional<std::string> value = compute(*spelling);
  if (!value) return std::nullopt;
  return known_.define(name, *value).value.text();
}

std::optional<std::string> Predefined::compute(std::string_view name) const {
  if (name == "IsLinux") return "1";
  if (name == "IsWindows") return "0";
  if (name == "SUBMIT_FILE") return description_.file == "-" ? std::nullopt : description_.file;
  if (name == "SUBMIT_TIME") return std::to_string(now_);
  if (name == "YEAR") return text::calendar_time("%Y", now_ * 1000);
  if (name == "MONTH") return text::calendar_time("%m", now_ * 1000);
  if (name == "DAY") return text::calendar_time("%d", now_ * 1000);
  return configured_ ? configured_(name) : std::nullopt;
}

void Predefined::add_to(protocol::Submission& submission, const NameSet* wanted) {
  const auto add = [&](std::string_view name, std::string_view text) {
    protocol::Macro& macro = *submission.add_outer_macros();
    macro.set_name(std::string{name});
    macro.set_text(std::string{text});
  };
  for (const std::string_view name : predefined_names) {
    const bool is_for_requirements = name == "ARCH" || name == "OPSYS";
    if (wanted != nullptr && !wanted->contains(name) && !is_for_requirements) continue;
    if (const std::optional<std::string_view> value = find(name)) add(name, *value);
  }
  const auto is_parallel = [](std::string_view text) {
    return text::starts_with_ignoring_case(text, "parallel");
  };
  if ((wanted != nullptr && !wanted->contains("Node")) || !names_command(submission, "universe", is_parallel))
    return;
  const auto may_be_many = [](std::string_view text) { return text != "1"; };
  add("Node", names_command(submission, "machine_count", may_be_many) ? node_placeholder : "0");
}

void add_environment(const std::shared_ptr<protocol::Submission>& submission,
                     const std::unordered_set<std::string>* named, bool spell_out) {
  const auto add = [&](bool all) {
    for (char** variable = environ; *variable != nullptr; ++variable) {
      const std::string_view pair = *variable;
      const std::size_t equals = pair.find('=');
      if (equals == 0 || equals == std::string_view::npos) continue;
      // A written ad has a line for each attribute, so it cannot hold a shell's exported function.
      const bool fits = !spell_out || pair.find('\n') == std::string_view::npos;
      if ((all && fits) || (named != nullptr && named->contains(std::string{pair.substr(0, equals)})))
        submission->add_macro_environment(*variable);
    }
  };
  if (names_command(*submission, "getenv", [](std::string_view) { return true; })) {
    add(true);
    const std::optional<std::vector<std::string>> shared =
        spell_out ? std::nullopt : inherited_by_all(submission);
    if (!shared) return;
    submission->mutable_environment()->Add(shared->begin(), shared->end());
    submission->clear_macro_environment();
  }
  if (named == nullptr || !named->empty()) add(named == nullptr);
}

}  // namespace roost::submit

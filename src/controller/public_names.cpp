#include "controller/public_names.h"

#include <algorithm>
#include <map>
#include <memory>
#include <vector>

#include "classad/effort.h"
#include "macro/expand.h"
#include "submit/commands.h"
#include "submit/job_scope.h"

namespace roost::controller {
namespace {

constexpr std::uint64_t steps_per_try = 10;

bool makes_a_public_attribute(std::string_view name) {
  return !is_environment(name) &&
         (submit::find_command(name) || submit::custom_attribute(name) || submit::custom_resource(name));
}

/// One job's macros. It notes what it is asked for.
class Witness final : public macro::Scope {
 public:
  Witness(const submit::SetIndex& index, JobId job, PublicNames& seen) : scope{index, job}, seen_{seen} {}

  std::optional<macro::Macro> find(std::string_view name) override {
    const std::optional<macro::Macro> found = scope.find(name);
    if (found) note(found->text, seen_.macros, name);
    return found;
  }
  std::optional<std::string_view> environment(std::string_view name) override {
    const std::optional<std::string_view> found = scope.environment(name);
    if (found) note(*found, seen_.variables, name);
    return found;
  }
  std::uint64_t random() override { return scope.random(); }
  std::string_view working_directory() override { return scope.working_directory(); }
  std::int64_t now() override { return scope.now(); }

  submit::JobScope scope;

 private:
  static void note(std::string_view text, auto& names, std::string_view name) {
    classad::count_steps(text.size() / classad::bytes_per_step);
    names.insert(std::string{name});
  }

  PublicNames& seen_;
};

/// A text that must be expanded to know all that it refers to.
struct Computed {
  /// The macro, or the command that a command line stands for.
  std::string_view name;
  /// A word of a command line. A macro's text may differ from job to job.
  std::optional<std::string_view> word;
};

/// Returns the first job for which it may refer to something else.
std::uint32_t try_for_job(const Computed& computed, Witness& job) {
  classad::count_steps(steps_per_try);
  job.scope.begin(computed.name);
  try {
    const auto found = computed.word ? macro::Macro{*computed.word} : job.find(computed.name);
    if (found && !found->literal) macro::expand(found->text, job, computed.name);
  } catch (const macro::ExpansionError&) {  // NOLINT(bugprone-empty-catch): what it read until then counts.
  }
  return job.scope.holds_until();
}

void add_computed_names(const protocol::Submission& submission, SetId set, std::span<const Computed> texts,
                        PublicNames& found) try {
  const submit::SetIndex index{{std::shared_ptr<void>{}, &submission}};
  const classad::Allowance allowance{steps_for_computed_names};
  // Job by job, so that a text which is new for each one does not keep the others from being tried.
  std::multimap<std::uint32_t, const Computed*> due;
  for (const Computed& computed : texts) due.emplace(0, &computed);
  while (due.begin()->first < index.job_count() && !allowance.is_spent()) {
    auto next = due.extract(due.begin());
    Witness job{index, {set, next.key()}, found};
    next.key() = try_for_job(*next.mapped(), job);
    due.insert(std::move(next));
  }
} catch (const std::runtime_error&) {
  return;  // Nobody can make jobs of it.
}

}  // namespace

bool is_environment(std::string_view name) {
  name = submit::custom_attribute(name).value_or(name);
  // A command that notifies is likely to hold the secret address of a chat room.
  constexpr std::string_view names[] = {"Environment", "Env", "notify_command", "NotifyCommand"};
  return std::ranges::any_of(names,
                             [&](std::string_view each) { return text::equal_ignoring_case(name, each); });
}

PublicNames public_names(const protocol::Submission& submission, SetId set) {
  std::multimap<std::string_view, std::string_view, text::LessIgnoringCase> texts;
  std::set<std::string_view, text::LessIgnoringCase> columns_with_references;
  std::vector<std::string_view> pending;
  for (const protocol::Batch& batch : submission.batches()) {
    for (const protocol::Macro& macro : batch.macros()) {
      texts.emplace(macro.name(), macro.text());
      if (makes_a_public_attribute(macro.name())) pending.emplace_back(macro.name());
    }
    std::ranges::copy_if(batch.variables(), std::back_inserter(pending), makes_a_public_attribute);
    if (!batch.literal_fields() && batch.fields().find('$') != std::string::npos)
      columns_with_references.insert(batch.variables().begin(), batch.variables().end());
  }

  PublicNames found;
  std::vector<Computed> computed;
  const auto scan = [&](std::string_view text) {
    const macro::References references = macro::scan_references(text);
    pending.insert(pending.end(), references.macros.begin(), references.macros.end());
    for (const std::string_view variable : references.environment) found.variables.emplace(variable);
    return references.computed_names;
  };
  const protocol::CommandLine& line = submission.command_line();
  if (scan(line.program())) computed.push_back({"executable", line.program()});
  for (const std::string& argument : line.arguments()) {
    if (scan(argument)) computed.push_back({"arguments", argument});
  }
  while (!pending.empty()) {
    const std::string_view name = pending.back();
    pending.pop_back();
    if (!found.macros.emplace(name).second) continue;
    bool is_computed = columns_with_references.contains(name);
    for (auto [text, end] = texts.equal_range(name); text != end; ++text) is_computed |= scan(text->second);
    if (is_computed) computed.push_back({name, std::nullopt});
  }
  if (!computed.empty()) add_computed_names(submission, set, computed, found);
  return found;
}

}  // namespace roost::controller

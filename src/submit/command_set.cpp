#include "submit/command_set.h"

#include <algorithm>
#include <stdexcept>

#include <fmt/core.h>

#include "macro/expand.h"
#include "submit/limits.h"
#include "submit/new_submission.h"

namespace roost::submit {
namespace {

std::string macro_text(std::string_view word, const CommandSet& set) {
  std::string text;
  if (!set.items.empty() && !set.placeholder.empty()) {
    for (std::size_t at = 0; (at = word.find(set.placeholder)) != std::string_view::npos;) {
      text.append(macro::escape(word.substr(0, at))).append("$(Item)");
      word.remove_prefix(at + set.placeholder.size());
    }
  }
  return text.append(macro::escape(word));
}

}  // namespace

protocol::Submission to_submission(const CommandSet& set) {
  const std::uint64_t jobs = std::uint64_t{set.count} * std::max<std::size_t>(set.items.size(), 1);
  if (jobs > max_jobs) {
    throw std::runtime_error{
        fmt::format("{} jobs are more than the limit of {} in one submit", jobs, max_jobs)};
  }
  protocol::Submission submission = new_submission();
  protocol::CommandLine& line = *submission.mutable_command_line();
  line.set_program(macro_text(set.program, set));
  for (const std::string& argument : set.arguments) line.add_arguments(macro_text(argument, set));
  for (const std::string& pair : set.environment) line.add_environment(pair);
  line.mutable_interpreter()->Assign(set.interpreter.begin(), set.interpreter.end());
  line.set_script(set.script);
  line.mutable_run_variables()->Assign(set.run_variables.begin(), set.run_variables.end());

  protocol::Batch& batch = *submission.add_batches();
  batch.set_steps(set.count);
  batch.set_literal_fields(true);
  for (const auto& [name, text] : set.commands) {
    protocol::Macro& macro = *batch.add_macros();
    macro.set_name(name.starts_with('+') ? "MY." + name.substr(1) : name);
    macro.set_text(text);
  }
  if (!set.items.empty()) batch.add_variables("Item");
  for (const std::string& item : set.items) {
    if (item.find('\0') != std::string::npos) throw std::runtime_error{"an item cannot hold a zero byte"};
    batch.mutable_fields()->append(item).push_back('\0');
  }
  return submission;
}

}  // namespace roost::submit

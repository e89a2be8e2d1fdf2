#include "controller/privacy.h"

#include <algorithm>
#include <map>
#include <set>
#include <string_view>
#include <vector>

#include "macro/reference.h"
#include "submit/commands.h"
#include "text/strings.h"

namespace roost::controller {
namespace {

using Names = std::set<std::string, text::LessIgnoringCase>;

bool is_environment(std::string_view name) {
  name = submit::custom_attribute(name).value_or(name);
  return text::equal_ignoring_case(name, "Environment") || text::equal_ignoring_case(name, "Env");
}

bool makes_an_attribute(std::string_view name) {
  return submit::find_command(name) || submit::custom_attribute(name) || submit::custom_resource(name);
}

/// Each word within a `$(...)` or its like is taken for a name.
void add_names_in(std::string_view text, std::vector<std::string_view>& names) {
  for (macro::ReferenceScanner scanner{text}; const auto reference = scanner.next();) {
    for (std::string_view rest = reference->body; !rest.empty();) {
      const std::size_t length = macro::name_length(rest);
      if (length > 0) names.push_back(rest.substr(0, length));
      rest.remove_prefix(std::max<std::size_t>(length, 1));
    }
  }
}

/// The macros, columns and variables that some attribute other than the environment is made of. One whose
/// name is computed is missed, and so hidden.
Names public_names(const protocol::Submission& submission) {
  std::multimap<std::string_view, std::string_view, text::LessIgnoringCase> texts;
  std::vector<std::string_view> pending;
  for (const protocol::Batch& batch : submission.batches()) {
    for (const protocol::Macro& macro : batch.macros()) {
      texts.emplace(macro.name(), macro.text());
      if (makes_an_attribute(macro.name())) pending.emplace_back(macro.name());
    }
    std::ranges::copy_if(batch.variables(), std::back_inserter(pending), makes_an_attribute);
  }
  add_names_in(submission.command_line().program(), pending);
  for (const std::string& argument : submission.command_line().arguments()) add_names_in(argument, pending);

  Names found;
  while (!pending.empty()) {
    const std::string_view name = pending.back();
    pending.pop_back();
    if (is_environment(name) || !found.emplace(name).second) continue;
    for (auto [text, end] = texts.equal_range(name); text != end; ++text) add_names_in(text->second, pending);
  }
  return found;
}

void blank_columns(protocol::Batch& batch, const Names& shown) {
  std::vector<bool> is_shown;
  is_shown.reserve(batch.variables().size());
  for (const std::string& variable : batch.variables()) is_shown.push_back(shown.contains(variable));
  if (is_shown.empty()) return;
  std::string fields;
  std::size_t column = 0;
  for (const char c : batch.fields()) {
    if (c == '\0' || is_shown[column]) fields += c;
    if (c == '\0') column = (column + 1) % is_shown.size();
  }
  batch.set_fields(std::move(fields));
}

template <typename Entries, typename Predicate>
void erase_if(Entries& entries, Predicate is_unwanted) {
  entries.erase(std::remove_if(entries.begin(), entries.end(), is_unwanted), entries.end());
}

}  // namespace

void hide_environment(protocol::Submission& submission) {
  const Names shown = public_names(submission);
  submission.clear_environment();
  if (submission.has_command_line()) submission.mutable_command_line()->clear_environment();
  erase_if(*submission.mutable_macro_environment(),
           [&](std::string_view entry) { return !shown.contains(entry.substr(0, entry.find('='))); });
  for (protocol::Batch& batch : *submission.mutable_batches()) {
    erase_if(*batch.mutable_macros(),
             [&](const protocol::Macro& macro) { return !shown.contains(macro.name()); });
    blank_columns(batch, shown);
  }
}

void hide_environment(protocol::JobRecord& record) {
  erase_if(*record.mutable_edits(),
           [](const protocol::Attribute& edit) { return is_environment(edit.name()); });
  if (record.run().has_edits_at_start()) record.mutable_run()->clear_edits_at_start();
}

}  // namespace roost::controller

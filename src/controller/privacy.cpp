#include "controller/privacy.h"

#include <algorithm>
#include <string_view>
#include <vector>

#include "classad/effort.h"
#include "controller/public_names.h"

namespace roost::controller {
namespace {

void blank_columns(protocol::Batch& batch, const PublicNames& shown) {
  std::vector<bool> is_shown;
  is_shown.reserve(batch.variables().size());
  for (const std::string& variable : batch.variables()) is_shown.push_back(shown.macros.contains(variable));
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

void hide_environment(protocol::Submission& submission, SetId set) {
  const PublicNames shown = public_names(submission, set);
  submission.clear_environment();
  submission.clear_notice_environment();
  if (submission.has_command_line()) {
    submission.mutable_command_line()->clear_environment();
    submission.mutable_command_line()->clear_script();
  }
  erase_if(*submission.mutable_macro_environment(), [&](const std::string& entry) {
    return !shown.variables.contains(entry.substr(0, entry.find('=')));
  });
  for (protocol::Batch& batch : *submission.mutable_batches()) {
    erase_if(*batch.mutable_macros(),
             [&](const protocol::Macro& macro) { return !shown.macros.contains(macro.name()); });
    blank_columns(batch, shown);
  }
}

void hide_environments(protocol::StoredSets& reply, const Asker& asker) {
  auto& sets = *reply.mutable_sets();
  auto next = sets.begin();
  for (const classad::Tally tally; next != sets.end() && tally.steps() < steps_for_computed_names; ++next) {
    if (!asker.speaks_for(next->info().owner()))
      hide_environment(*next->mutable_submission(), next->info().id());
  }
  sets.erase(next, sets.end());
}

void hide_environment(protocol::JobRecord& record) {
  erase_if(*record.mutable_edits(),
           [](const protocol::Attribute& edit) { return is_environment(edit.name()); });
  if (record.run().has_edits_at_start()) record.mutable_run()->clear_edits_at_start();
}

}  // namespace roost::controller

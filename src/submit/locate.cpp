#include <algorithm>

#include <fmt/core.h>

#include "macro/expand.h"
#include "macro/lines.h"
#include "submit/reading.h"

namespace roost::submit {
namespace {

bool is_variable(const protocol::Batch& batch, std::string_view name) {
  return std::ranges::any_of(batch.variables(),
                             [&](const auto& each) { return macro::NameEqual{}(each, name); });
}

/// A command's definition may stand under any of its names.
const macro::Definition* definition_of(const macro::Table& table, const SetIndex& index,
                                       std::string_view name) {
  if (const macro::Definition* definition = table.find(name)) return definition;
  for (const Name* spelling : index.spellings_of(name)) {
    if (const macro::Definition* definition = table.find(spelling->spelling)) return definition;
  }
  return nullptr;
}

/// Says which job it is, if the fault's command differs between jobs.
std::string which_job(const SetIndex& index, JobId job, const Fault& fault) {
  JobScope scope{index, job};
  const Name* name = index.find(fault.macro);
  const std::optional<macro::Macro> macro = name != nullptr ? scope.meaning_of(*name) : std::nullopt;
  const bool is_plain = !macro || macro->text.find('$') == std::string_view::npos;
  const Place place = index.place_of(job.proc);
  const protocol::Batch& batch = index.submission().batches(static_cast<int>(place.batch));
  if (index.job_count() == 1 || (is_plain && !is_variable(batch, fault.macro))) return {};
  if (batch.variables().empty()) return fmt::format(" (in job {})", job.proc);
  return fmt::format(" (in job {}, where {} is {})", job.proc, batch.variables(0),
                     macro::backquoted(index.field(place, 0)));
}

void point_into(macro::Diagnostic& diagnostic, const macro::Definition& definition, const Fault& fault,
                JobScope& scope, const macro::Table& table) {
  const macro::SourceText& value = definition.value;
  switch (fault.within) {
    case Fault::Within::name:
      diagnostic.position = definition.position;
      diagnostic.length = definition.name.size();
      return;
    case Fault::Within::whole_value:
      diagnostic.position = value.position_at(0);
      diagnostic.length = value.text().size();
      return;
    case Fault::Within::unexpanded_text: diagnostic.position = value.position_at(fault.offset); return;
    case Fault::Within::expansion:
      scope.begin(definition.name);
      diagnostic.position = macro::locate_in_expansion(value, fault.offset, scope, table);
      diagnostic.length = fault.length;
      if (const std::string_view code = macro::without_comment(value.text());
          diagnostic.fix.empty() && code.find("$(") != std::string_view::npos) {
        scope.begin(definition.name);
        diagnostic.fix = "check its macros, which make it " + macro::backquoted(macro::expand(code, scope));
      }
      return;
  }
}

}  // namespace

macro::Diagnostic locate(const Reading& reading, const Reading::Set& set, JobId job, const Fault& fault) {
  const SetIndex index{set.submission};
  macro::Diagnostic diagnostic{.message = fault.message + which_job(index, job, fault), .fix = fault.fix};
  if (reading.statements.empty()) return diagnostic;

  const std::uint32_t batch = index.place_of(job.proc).batch;
  const Reading::Statement& statement = reading.statements[set.first_statement + batch];
  macro::Table table;
  for (std::size_t i = 0; i < statement.definitions; ++i) table.define(reading.definitions[i]);
  const macro::Definition* definition = definition_of(table, index, fault.macro);
  if (definition != nullptr &&
      !is_variable(set.submission->batches(static_cast<int>(batch)), definition->name)) {
    JobScope scope{index, job};
    point_into(diagnostic, *definition, fault, scope, table);
    if (!diagnostic.position) diagnostic.position = definition->position;
  } else {
    diagnostic.position = statement.position;
    diagnostic.length = std::string_view{"queue"}.size();
  }
  return diagnostic;
}

}  // namespace roost::submit

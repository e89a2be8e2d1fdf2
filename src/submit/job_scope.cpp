#include "submit/job_scope.h"

#include <algorithm>
#include <stdexcept>
#include <tuple>
#include <utility>

#include <fmt/core.h>

#include "macro/expand.h"
#include "macro/lines.h"
#include "protocol/submission.pb.h"
#include "submit/limits.h"
#include "submit/rules.h"
#include "text/strings.h"

namespace roost::submit {
namespace {

/// SplitMix64's step. Stored jobs depend on it, so it must never change.
std::uint64_t mix(std::uint64_t state, std::uint64_t more) {
  std::uint64_t bits = (state ^ more) + 0x9e3779b97f4a7c15;
  bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9;
  bits = (bits ^ (bits >> 27)) * 0x94d049bb133111eb;
  return bits ^ (bits >> 31);
}

}  // namespace

JobScope::JobScope(const SetIndex& index, JobId job)
    : index_{index}, set_{job.set}, place_{index.place_of(job.proc)}, holds_until_{index.job_count()} {}

std::optional<macro::Macro> JobScope::find(std::string_view name) {
  if (++references_ > max_job_references) {
    throw std::runtime_error{
        fmt::format("one job takes more than the limit of {} references", max_job_references)};
  }
  const Name* known = index_.find(name);
  std::optional<macro::Macro> macro = known != nullptr ? meaning_of(*known) : std::nullopt;
  if (!macro) return built_in(name);
  if (drops_comments_ && !macro->literal) macro->text = macro::without_comment(macro->text);
  return macro;
}

std::optional<macro::Macro> JobScope::meaning_of(const Name& name) {
  name.was_read = true;
  const auto next = std::ranges::upper_bound(name.meanings, place_.proc, {}, &Meaning::first_job);
  if (next != name.meanings.end()) hold_until(next->first_job);
  const Meaning& meaning = *std::prev(next);
  if (meaning.kind == Meaning::Kind::undefined) return std::nullopt;
  if (meaning.kind == Meaning::Kind::text) return macro::Macro{meaning.text};
  hold_until(place_.row_end);
  return macro::Macro{index_.field(place_, meaning.column),
                      index_.submission().batches(static_cast<int>(place_.batch)).literal_fields()};
}

std::optional<macro::Macro> JobScope::built_in(std::string_view name) {
  const auto is = [&](std::string_view other) { return text::equal_ignoring_case(name, other); };
  const protocol::Batch& batch = index_.submission().batches(static_cast<int>(place_.batch));
  const std::uint32_t next_job = place_.proc + 1;
  if (is("Process") || is("ProcId")) return number(process_text_, place_.proc, next_job);
  if (is("Cluster") || is("ClusterId")) return number(cluster_text_, set_, index_.job_count());
  if (is("Step")) return number(step_text_, place_.step, batch.steps() > 1 ? next_job : place_.batch_end);
  if (is("Row") || is("ItemIndex")) {
    const std::uint64_t stride = std::max<std::uint32_t>(batch.row_stride(), 1);
    return number(row_text_, batch.first_row() + place_.row * stride, place_.row_end);
  }
  if (is("JobId")) {
    hold_until(next_job);
    if (id_text_.empty()) id_text_ = to_string({set_, place_.proc});
    return macro::Macro{id_text_, true};
  }
  const std::optional<std::string_view> outer = index_.outer_macro(name);
  return outer ? std::optional{macro::Macro{*outer, true}} : std::nullopt;
}

macro::Macro JobScope::number(std::string& text, std::uint64_t value, std::uint32_t until) {
  hold_until(until);
  if (text.empty()) text = std::to_string(value);
  return {text, true};
}

std::optional<std::string_view> JobScope::environment(std::string_view name) {
  return index_.environment(name);
}

void JobScope::begin(std::string_view command) {
  command_ = command;
  draws_ = 0;
}

std::uint64_t JobScope::random() {
  hold_until(place_.proc + 1);
  std::uint64_t bits = mix(mix(index_.submission().seed(), place_.proc), draws_++);
  for (const char c : command_) bits = mix(bits, static_cast<unsigned char>(text::lower(c)));
  return bits;
}

std::string_view JobScope::working_directory() {
  const std::string& submitted_in = index_.submission().directory();
  const std::optional<Spelling> purpose = find_command(command_);
  if (expands_folder_ || (purpose && purpose->command->name == "initialdir")) return submitted_in;

  const auto outer = std::tuple{command_, draws_, std::exchange(drops_comments_, false)};
  expands_folder_ = true;
  folder_ = full_path(submitted_in, stated_folder());
  expands_folder_ = false;
  std::tie(command_, draws_, drops_comments_) = outer;
  return folder_;
}

std::string JobScope::stated_folder() try {
  for (const Name* name : index_.spellings_of("initialdir")) {
    const std::optional<macro::Macro> macro = meaning_of(*name);
    if (!macro) continue;
    begin(name->spelling);
    const std::string folder =
        macro->literal ? std::string{macro->text} : macro::expand(macro->text, *this, name->spelling);
    if (!text::trim(folder).empty()) return std::string{text::trim(folder)};
  }
  return {};
} catch (const macro::ExpansionError&) {
  return {};  // The rule for Iwd reports it, with its place.
}

std::int64_t JobScope::now() { return index_.submission().read_at(); }

}  // namespace roost::submit

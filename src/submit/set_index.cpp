#include "submit/set_index.h"

#include <algorithm>
#include <stdexcept>

#include <fmt/core.h>

#include "macro/limits.h"
#include "protocol/submission.pb.h"
#include "submit/limits.h"
#include "text/strings.h"

namespace roost::submit {
namespace {

/// These lists are searched from end to end.
constexpr int most_listed_macros = 200;

void require(bool condition, std::string_view fault) {
  if (!condition) throw std::runtime_error{fmt::format("the submission {}", fault)};
}

/// A later meaning for the same job replaces the earlier, and one that changes nothing is left out.
void add_meaning(Name& name, const Meaning& meaning) {
  std::vector<Meaning>& all = name.meanings;
  if (all.back().first_job == meaning.first_job) all.pop_back();
  if (all.empty() || all.back().kind != meaning.kind || all.back().text != meaning.text ||
      all.back().column != meaning.column) {
    all.push_back(meaning);
  }
}

}  // namespace

SetIndex::SetIndex(std::shared_ptr<const protocol::Submission> submission)
    : submission_{std::move(submission)} {
  require(submission_->maker_version() >= 1 && submission_->maker_version() <= maker_version,
          "was made by another version of roost");
  require(submission_->directory().starts_with('/'), "names no folder");
  require(!submission_->batches().empty(), "holds no job");
  require(submission_->ByteSizeLong() <= max_submission_bytes, "is too large");
  require(submission_->outer_macros_size() + submission_->plain_macros_size() <= most_listed_macros,
          "lists too many macros");
  for (int batch = 0; batch < submission_->batches_size(); ++batch) index_rows(batch);
  index_names();
  for (const Name& name : names_) classify(name);
  for (const std::string_view pair : submission_->macro_environment()) {
    const std::size_t equals = pair.find('=');
    require(equals != std::string_view::npos, "has a variable with no value");
    environment_.emplace(pair.substr(0, equals), pair.substr(equals + 1));
  }
}

void SetIndex::index_rows(int batch) {
  const protocol::Batch& table = submission_->batches(batch);
  const auto columns = static_cast<std::size_t>(table.variables_size());
  require(columns <= max_queue_variables, "has too many queue variables");
  batches_.push_back({job_count_, static_cast<std::uint32_t>(row_offsets_.size())});

  const std::string_view fields = table.fields();
  const auto field_count = static_cast<std::size_t>(std::ranges::count(fields, '\0'));
  require(columns == 0 || (field_count % columns == 0 && fields.ends_with('\0')),
          "has a ragged table of items");
  const std::uint64_t jobs = std::uint64_t{columns == 0 ? 1 : field_count / columns} * table.steps();
  require(jobs > 0, "has a queue statement with no job");
  require(jobs <= max_jobs - job_count_, "has too many jobs");
  job_count_ += static_cast<std::uint32_t>(jobs);

  for (std::size_t at = 0, field = 0; columns > 0 && at < fields.size(); at = fields.find('\0', at) + 1) {
    if (field++ % columns == 0) row_offsets_.push_back(static_cast<std::uint32_t>(at));
  }
}

void SetIndex::index_names() {
  // A queue variable hides the macro of its name for one statement only.
  std::unordered_map<Name*, std::string_view> texts;
  std::vector<Name*> hidden;
  auto extent = batches_.begin();
  for (const protocol::Batch& batch : submission_->batches()) {
    const std::uint32_t first_job = extent++->first_job;
    for (Name* name : std::exchange(hidden, {})) {
      const auto text = texts.find(name);
      add_meaning(*name, text == texts.end() ? Meaning{first_job}
                                             : Meaning{first_job, Meaning::Kind::text, text->second});
    }
    for (const protocol::Macro& macro : batch.macros()) {
      Name& name = name_for(macro.name());
      if (batches_.size() > 1) texts[&name] = macro.text();
      add_meaning(name, {first_job, Meaning::Kind::text, macro.text()});
    }
    for (const std::string& variable : batch.variables()) {
      Name& name = name_for(variable);
      add_meaning(name, {first_job, Meaning::Kind::column, {}, static_cast<std::uint32_t>(hidden.size())});
      hidden.push_back(&name);
    }
  }
}

Name& SetIndex::name_for(std::string_view spelling) {
  Name*& name = by_spelling_[spelling];
  if (name == nullptr) name = &names_.emplace_back(Name{spelling, {Meaning{}}});
  require(names_.size() <= macro::max_macros + max_queue_variables, "has too many macros");
  return *name;
}

void SetIndex::classify(const Name& name) {
  const auto is_it = [&](std::string_view other) { return text::equal_ignoring_case(other, name.spelling); };
  if (std::ranges::any_of(submission_->plain_macros(), is_it)) return;
  if (const std::optional<Spelling> spelling = find_command(name.spelling)) {
    std::vector<const Name*>& spellings = by_command_[spelling->command->name];
    spellings.push_back(&name);
    std::ranges::sort(spellings, {}, [](const Name* each) { return find_command(each->spelling)->rank; });
  } else if (const auto attribute = custom_attribute(name.spelling)) {
    if (!is_reserved(*attribute)) custom_attributes_.push_back(&name);
  } else if (custom_resource(name.spelling)) {
    custom_resources_.push_back(&name);
  }
}

Place SetIndex::place_of(std::uint32_t proc) const {
  if (proc >= job_count_) throw std::out_of_range{fmt::format("the set has no job {}", proc)};
  const auto next = std::ranges::upper_bound(batches_, proc, {}, &Extent::first_job);
  const auto batch = static_cast<std::uint32_t>(next - batches_.begin() - 1);
  const std::uint32_t steps = submission_->batches(static_cast<int>(batch)).steps();
  const std::uint32_t within = proc - batches_[batch].first_job;
  return {.proc = proc,
          .batch = batch,
          .row = within / steps,
          .step = within % steps,
          .row_end = proc - within % steps + steps,
          .batch_end = next == batches_.end() ? job_count_ : next->first_job};
}

std::string_view SetIndex::field(const Place& place, std::uint32_t column) const {
  std::string_view rest = submission_->batches(static_cast<int>(place.batch)).fields();
  rest.remove_prefix(row_offsets_[batches_[place.batch].first_row + place.row]);
  for (; column > 0; --column) rest.remove_prefix(rest.find('\0') + 1);
  return rest.substr(0, rest.find('\0'));
}

const Name* SetIndex::find(std::string_view name) const {
  const auto found = by_spelling_.find(name);
  return found == by_spelling_.end() ? nullptr : found->second;
}

std::span<const Name* const> SetIndex::spellings_of(std::string_view command) const {
  const auto found = by_command_.find(command);
  if (found == by_command_.end()) return {};
  return found->second;
}

std::optional<std::string_view> SetIndex::outer_macro(std::string_view name) const {
  for (const protocol::Macro& macro : submission_->outer_macros()) {
    if (text::equal_ignoring_case(macro.name(), name)) return macro.text();
  }
  return std::nullopt;
}

std::optional<std::string_view> SetIndex::environment(std::string_view name) const {
  const auto found = environment_.find(name);
  return found == environment_.end() ? std::nullopt : std::optional{found->second};
}

}  // namespace roost::submit

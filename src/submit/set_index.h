#pragma once

#include <cstdint>
#include <deque>
#include <memory>
#include <optional>
#include <span>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "macro/table.h"
#include "submit/commands.h"

namespace roost::protocol {
class Submission;
}

namespace roost::submit {

/// The version of the rules that this release writes into submissions.
inline constexpr std::uint32_t maker_version = 1;

/// What a macro stands for from one job on, until its next meaning begins.
struct Meaning {
  enum class Kind { undefined, text, column };

  std::uint32_t first_job = 0;
  Kind kind = Kind::undefined;
  std::string_view text;
  std::uint32_t column = 0;
};

/// A macro or a queue variable, through all of a set's queue statements.
struct Name {
  std::string_view spelling;
  /// In order. The first begins at job 0.
  std::vector<Meaning> meanings;
  /// Whether making some job has looked it up. No job depends on this.
  mutable bool was_read = false;
};

/// Where a job stands in its submission.
struct Place {
  std::uint32_t proc, batch, row, step;
  /// One past the last job of its row, and of its batch.
  std::uint32_t row_end, batch_end;
};

/// Finds what any macro means for any job of a submission, in logarithmic time.
class SetIndex {
 public:
  /// Throws std::runtime_error if the submission is malformed or past a limit.
  explicit SetIndex(std::shared_ptr<const protocol::Submission> submission);
  SetIndex(const SetIndex&) = delete;
  SetIndex& operator=(const SetIndex&) = delete;

  const protocol::Submission& submission() const { return *submission_; }
  std::uint32_t job_count() const { return job_count_; }
  Place place_of(std::uint32_t proc) const;
  std::string_view field(const Place& place, std::uint32_t column) const;

  const std::deque<Name>& names() const { return names_; }
  const Name* find(std::string_view name) const;
  /// The set's names for the command whose first name this is, the one that wins first.
  std::span<const Name* const> spellings_of(std::string_view command) const;
  std::span<const Name* const> custom_attributes() const { return custom_attributes_; }
  std::span<const Name* const> custom_resources() const { return custom_resources_; }

  std::optional<std::string_view> outer_macro(std::string_view name) const;
  std::optional<std::string_view> environment(std::string_view name) const;

 private:
  struct Extent {
    std::uint32_t first_job;
    /// Into row_offsets_.
    std::uint32_t first_row;
  };

  void index_rows(int batch);
  void index_names();
  void classify(const Name& name);
  Name& name_for(std::string_view spelling);

  std::shared_ptr<const protocol::Submission> submission_;
  std::uint32_t job_count_ = 0;
  std::vector<Extent> batches_;
  std::vector<std::uint32_t> row_offsets_;
  std::deque<Name> names_;
  std::unordered_map<std::string_view, Name*, macro::NameHash, macro::NameEqual> by_spelling_;
  std::unordered_map<std::string_view, std::vector<const Name*>> by_command_;
  std::vector<const Name*> custom_attributes_, custom_resources_;
  std::unordered_map<std::string_view, std::string_view> environment_;
};

}  // namespace roost::submit

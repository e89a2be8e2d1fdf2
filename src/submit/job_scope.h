#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "macro/scope.h"
#include "model/ids.h"
#include "submit/set_index.h"

namespace roost::submit {

/// The macros as one job sees them. It also notes how far into the set its answers hold: whatever was worked
/// out from them alone is the same for all of those jobs, and need not be worked out again.
class JobScope final : public macro::Scope {
 public:
  JobScope(const SetIndex& index, JobId job);

  std::optional<macro::Macro> find(std::string_view name) override;
  std::optional<std::string_view> environment(std::string_view name) override;
  std::uint64_t random() override;
  /// The job's initialdir, as in HTCondor. Within that command itself, the folder of the submit.
  std::string_view working_directory() override;
  std::int64_t now() override;

  std::optional<macro::Macro> meaning_of(const Name& name);

  /// Call before expanding a command. Its random choices then depend on nothing but the seed, the job and
  /// this name, however often and in whatever order it is read.
  void begin(std::string_view command);
  /// For a value in which `#` cannot be data: the macros that it refers to lose their trailing comments.
  void drop_comments(bool drop) { drops_comments_ = drop; }

  /// One past the last job for which every answer so far holds.
  std::uint32_t holds_until() const { return holds_until_; }
  void forget_answers() { holds_until_ = index_.job_count(); }

 private:
  std::optional<macro::Macro> built_in(std::string_view name);
  std::string stated_folder();
  macro::Macro number(std::string& text, std::uint64_t value, std::uint32_t until);
  void hold_until(std::uint32_t proc) { holds_until_ = proc < holds_until_ ? proc : holds_until_; }

  const SetIndex& index_;
  SetId set_;
  Place place_;
  std::uint32_t holds_until_;
  std::string_view command_;
  std::uint64_t draws_ = 0;
  std::size_t references_ = 0;
  bool drops_comments_ = false, expands_folder_ = false;
  std::string cluster_text_, process_text_, step_text_, row_text_, id_text_, folder_;
};

}  // namespace roost::submit

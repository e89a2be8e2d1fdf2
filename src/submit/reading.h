#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_set>
#include <utility>
#include <vector>

#include "macro/diagnostic.h"
#include "macro/table.h"
#include "protocol/submission.pb.h"
#include "submit/description.h"
#include "submit/draft.h"

namespace roost::submit {

using NameSet = std::unordered_set<std::string, macro::NameHash, macro::NameEqual>;

/// A submit file as submissions, with where each part of them was typed. Its jobs have not been checked.
struct Reading {
  struct Set {
    std::shared_ptr<protocol::Submission> submission;
    /// Of its first batch, in `statements`.
    std::size_t first_statement = 0;
  };
  /// A queue statement that makes jobs.
  struct Statement {
    macro::Position position;
    /// How many of `definitions` come before it.
    std::size_t definitions = 0;
  };

  std::vector<Set> sets;
  std::vector<Statement> statements;
  /// In order. One that another replaces before any queue statement sees it is left out.
  std::vector<macro::Definition> definitions;
  /// Macros that some line refers to, even a line that an `if` skips.
  NameSet referred_to;
  /// The first plain `$(name)` of each of them that has one. The position is the name's.
  std::vector<std::pair<std::string, macro::Position>> references;
  /// Some reference is like `$(v$(k))`, so only making the jobs shows all that is used.
  bool computes_names = false;
  std::vector<macro::Diagnostic> warnings;
};

struct ReadingOptions {
  /// Gives ARCH, OPSYS and the like.
  std::function<std::optional<std::string>(std::string_view name)> configured;
  /// Keep what `getenv` takes in each job's Environment attribute, and not once for the set.
  bool spell_out_environment = false;
  bool single_set = false;
  std::optional<std::uint64_t> max_jobs;
};

/// Resolves all that is the user's: includes, item lists, patterns, commands and variables. Throws
/// macro::Error.
Reading read(const Description& description, const ReadingOptions& options);

/// Points at where the fault of a job of one of the reading's sets was typed.
macro::Diagnostic locate(const Reading& reading, const Reading::Set& set, JobId job, const Fault& fault);

}  // namespace roost::submit

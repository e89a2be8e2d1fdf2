#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "classad/ad.h"
#include "client/jobs.h"
#include "model/ids.h"

namespace roost::condor {

/// The jobs that a command line names. A new one lets every job through.
class JobFilter {
 public:
  JobFilter() = default;
  /// Jobs that have one of these ids or owners, and meet all of the constraints. Throws UsageError.
  explicit JobFilter(std::span<const std::string_view> ids_and_owners,
                     std::span<const std::string_view> constraints = {});

  void require(std::string_view constraint);
  void require_owner(std::string_view owner);

  /// The part that the daemon applies, and the part that is left to the client.
  protocol::Selection selection() const { return client::select(patterns_); }
  const std::vector<classad::Expr>& constraints() const { return constraints_; }

  bool meets_constraints(const classad::Ad& job) const;
  /// Both parts, for an ad that comes from a file.
  bool matches(const classad::Ad& job) const;

 private:
  std::vector<JobPattern> patterns_;
  std::vector<classad::Expr> constraints_;
};

/// Nothing for a word that can be a user's name. Throws UsageError for a mistyped id such as `12.x`.
std::optional<JobPattern> read_job_operand(std::string_view word);

}  // namespace roost::condor

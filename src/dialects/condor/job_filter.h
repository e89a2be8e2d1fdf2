#pragma once

#include <cstdint>
#include <functional>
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

/// Consecutive jobs of one set, in one phase. The ad is the first one's.
struct JobGroup {
  const classad::Ad& ad;
  JobId first;
  std::uint32_t count = 1;
  protocol::Phase phase = protocol::WAITING;
};

/// Returns false to end the listing.
using GroupVisitor = std::function<bool(const JobGroup&)>;

/// Visits the matching jobs of the queue, one at a time.
void for_each_match(client::Pool& pool, const JobFilter& filter, const GroupVisitor& visit);

/// The same, but together where they agree on the attributes that the visitor
/// `reads`. So a million waiting jobs cost as little as one.
void for_each_matching_group(client::Pool& pool, const JobFilter& filter, std::vector<std::string> reads,
                             const GroupVisitor& visit);

void add_group(protocol::Selection& selection, const JobGroup& group);

}  // namespace roost::condor

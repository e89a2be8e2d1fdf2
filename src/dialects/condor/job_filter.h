#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "classad/ad.h"
#include "client/jobs.h"
#include "client/owners.h"
#include "model/ids.h"

namespace roost::condor {

/// The jobs that a command line names. A new one lets every job through.
class JobFilter {
 public:
  JobFilter() = default;
  /// Jobs that have one of these ids or owners, and meet all of the constraints. Throws UsageError.
  explicit JobFilter(std::span<const std::string_view> ids_and_owners,
                     std::span<const std::string_view> constraints = {});

  /// Lets another set through, if it names only jobs.
  void widen(SetId set) {
    if (!patterns_.empty()) patterns_.push_back({set});
  }
  void require(std::string_view constraint);
  void require_owner(std::string_view owner);
  /// Leaves out the jobs of others than the caller, unless that is an administrator.
  void keep_to_own(client::Pool& pool);

  /// For a filter that only chooses what is listed. Unless it names jobs or users, it then leaves out the
  /// jobs of anyone who would stall the listing.
  void spare_the_listing() { is_for_a_listing_ = true; }
  client::Allowances allowances(client::Pool& pool) const {
    return is_for_a_listing_ && !is_specific() ? client::Allowances{pool} : client::Allowances{};
  }

  /// Whether it names jobs or users.
  bool is_specific() const { return !patterns_.empty() || !owners_.empty() || names_jobs_and_users_; }

  /// The part that needs no ads, and the part that does.
  client::Scope scope(const client::Pool& pool) const;
  const std::vector<classad::Expr>& constraints() const { return constraints_; }

  bool meets_constraints(const classad::Ad& job) const;
  /// Both parts, for an ad that comes from a file.
  bool matches(const classad::Ad& job) const;

 private:
  std::vector<JobPattern> patterns_;
  /// If any: no other user's job can match.
  std::vector<std::string> owners_;
  bool names_jobs_and_users_ = false, is_for_a_listing_ = false;
  std::vector<classad::Expr> constraints_;
};

/// Nothing for a word that can be a user's name. Throws UsageError for a mistyped id such as `12.x`.
std::optional<JobPattern> read_job_operand(std::string_view word);

}  // namespace roost::condor

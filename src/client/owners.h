#pragma once

#include <chrono>
#include <map>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "client/pool.h"
#include "model/ids.h"

// Whose jobs are whose.
namespace roost::client {

/// Sets that the pool does not know are left out.
std::map<SetId, std::string> owners_of(Pool& pool, const std::set<SetId>& sets);

/// Beware that the daemon takes an empty one for every job.
protocol::Selection queued_jobs_of(Pool& pool, std::span<const std::string> owners);

/// The owners that stand for the caller's own jobs: none in a personal pool, where that is all of them.
std::vector<std::string> only_caller(Pool& pool);

/// "set 12 is alice's, and only its owner or an administrator can DEED"
std::string not_yours(const protocol::SetInfo& set, std::string_view deed);

/// This thread's. Unlike the wall clock, it does not run while a pager is not reading.
std::chrono::nanoseconds cpu_time();

/// Keeps one user's costly expressions from stalling a listing of everyone's jobs. Each other user has an
/// allowance of CPU time, far above what ordinary jobs take. Past it, their jobs are left out with a warning.
class Allowances {
 public:
  /// With no limits, for a listing of jobs that were asked for by id or by owner.
  Allowances() = default;
  explicit Allowances(Pool& pool) : caller_{pool.caller()} {}

  /// Call before the work on each job. The time until the next call, or until stop(), goes to its owner.
  bool admit(const protocol::SetInfo& set);
  void stop();

 private:
  struct Account {
    std::chrono::nanoseconds left = std::chrono::seconds{1};
    bool is_spent = false;
  };

  Caller caller_;
  std::map<std::string, Account> accounts_;
  Account* charged_ = nullptr;
  std::chrono::nanoseconds since_{};
};

}  // namespace roost::client

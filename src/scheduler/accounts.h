#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "scheduler/ledger.h"
#include "scheduler/profiles.h"
#include "scheduler/run_times.h"

namespace roost::scheduler {

/// What one user has had of the pool, and has now. Nice jobs have an account of their own.
struct Account {
  std::string name;
  bool is_nice = false;
  double weight = 1;
  Amounts held;
  /// As Needs::cards counts.
  double cards = 0;
  std::size_t running = 0, running_without_slot = 0;
  /// The dominant share that `held` is.
  double holding = 0;
  /// The average of `holding` up to `as_of`, in which older times count for less.
  double usage = 0;
  Time as_of;
  RunTimes run_times;
  Profiles profiles;
  /// The fields that are only kept and shown.
  protocol::Account record;
};

class Accounts {
 public:
  Accounts(std::shared_ptr<const Site> site, const protocol::SchedulerMemory& remembered);

  /// Opens the account if need be.
  AccountId of(const std::string& owner, bool is_nice);
  const Account& operator[](AccountId id) const { return accounts_[id]; }
  std::size_t size() const { return accounts_.size(); }

  /// `sign` is 1 when the run starts, and -1 when it ends.
  void charge(const Run& run, int sign, Time now);
  void note_run_time(const Run& run, Duration time);
  /// Returns whether it is news to the account's waiting jobs.
  bool note_use(AccountId id, const protocol::Profile& measured) {
    return accounts_[id].profiles.add(measured);
  }

  double usage(AccountId id, Time now) const;
  /// Whoever has less goes first. It counts the present as much as the past, so that a user who has had a lot
  /// is slowed down but not shut out, and a burst of starts is shared out as it happens.
  double standing(AccountId id, Time now) const;

  protocol::Account describe(AccountId id, Time now) const;

 private:
  AccountId open(const std::string& name);

  std::shared_ptr<const Site> site_;
  double half_life_ms_;
  std::vector<Account> accounts_;
  std::map<std::string, AccountId, std::less<>> ids_;
};

}  // namespace roost::scheduler

#include "scheduler/accounts.h"

#include <algorithm>
#include <cmath>

#include "scheduler/claims.h"

namespace roost::scheduler {
namespace {

constexpr std::string_view nice_prefix = "nice-user.";
constexpr Duration default_half_life = std::chrono::days{1};

double core_hours(const Account& account, Time now) {
  const std::chrono::duration<double, std::ratio<3600>> hours = std::max(now - account.as_of, Duration{0});
  return account.record.core_hours() + static_cast<double>(account.held[cpus]) * hours.count();
}

}  // namespace

Accounts::Accounts(std::shared_ptr<const Site> site, const protocol::SchedulerMemory& remembered)
    : site_{std::move(site)} {
  const std::int64_t half_life = site_->policy().half_life_ms();
  half_life_ms_ = static_cast<double>(half_life > 0 ? half_life : default_half_life.count());
  for (const protocol::Account& stored : remembered.accounts()) {
    Account& account = accounts_[open(stored.name())];
    account.usage = stored.usage();
    account.as_of = from_millis(stored.usage_as_of());
    for (const auto& sample : stored.samples())
      account.run_times.add(sample.likeness(), Duration{sample.run_ms()});
    for (const protocol::Profile& profile : stored.profiles()) account.profiles.add(profile);
    account.record = stored;
    account.record.clear_profiles();
    account.record.clear_samples();
    account.record.clear_held();
    account.record.clear_waiting();
  }
}

AccountId Accounts::of(const std::string& owner, bool is_nice) {
  return open(is_nice ? std::string{nice_prefix} + owner : owner);
}

AccountId Accounts::open(const std::string& name) {
  const auto [entry, is_new] = ids_.try_emplace(name, accounts_.size());
  if (is_new) {
    const bool is_nice = name.starts_with(nice_prefix);
    const double weight = share_of(name.substr(is_nice ? nice_prefix.size() : 0), site_->policy()).weight();
    accounts_.push_back({name, is_nice, weight, Amounts(site_->resources().size())});
  }
  return entry->second;
}

void Accounts::charge(const Run& run, int sign, Time now) {
  Account& account = accounts_[run.account];
  account.usage = usage(run.account, now);
  account.record.set_core_hours(core_hours(account, now));
  account.as_of = std::max(account.as_of, now);
  if (account.record.first_used_at() == 0) account.record.set_first_used_at(to_millis(now));
  account.record.set_last_used_at(to_millis(account.as_of));
  account.running += sign;
  if (run.needs->is_slotless) account.running_without_slot += sign;
  if (run.has_overflowed) return;
  double cards = 0;
  for (const Seat& seat : run.seats) {
    add(account.held, seat.booked.amounts, sign);
    cards +=
        run.needs->card_wish.shares() ? run.needs->cards : static_cast<double>(seat.booked.amounts[gpus]);
  }
  account.cards = account.held[gpus] == 0 ? 0 : account.cards + sign * cards;
  account.holding = site_->dominant_share(account.held, account.cards);
}

void Accounts::note_run_time(const Run& run, Duration time) {
  accounts_[run.account].run_times.add(run.needs->likeness, time);
}

double Accounts::usage(AccountId id, Time now) const {
  const Account& account = accounts_[id];
  if (now <= account.as_of) return account.usage;
  const double kept = std::exp2(-static_cast<double>((now - account.as_of).count()) / half_life_ms_);
  return account.usage * kept + account.holding * (1 - kept);
}

double Accounts::standing(AccountId id, Time now) const {
  return (usage(id, now) + accounts_[id].holding) / accounts_[id].weight;
}

protocol::Account Accounts::describe(AccountId id, Time now) const {
  const Account& account = accounts_[id];
  // After a restart, what share the runs have had is not known until the nodes are back.
  if (!site_->knows_its_size()) now = account.as_of;
  protocol::Account described = account.record;
  described.set_name(account.name);
  described.set_usage(usage(id, now));
  described.set_usage_as_of(to_millis(std::max(now, account.as_of)));
  described.set_core_hours(core_hours(account, now));
  if (account.running > 0) described.set_last_used_at(to_millis(now));
  described.mutable_samples()->Add(account.run_times.samples().begin(), account.run_times.samples().end());
  described.mutable_profiles()->Add(account.profiles.all().begin(), account.profiles.all().end());
  described.set_weight(account.weight);
  described.set_holding(account.holding);
  described.set_running(account.running);
  for (std::size_t resource = 0; resource < account.held.size(); ++resource) {
    if (account.held[resource] == 0) continue;
    protocol::Resource& held = *described.add_held();
    held.set_name(site_->resources()[resource]);
    held.set_amount(resource == gpus ? std::max(std::llround(account.cards), 1LL) : account.held[resource]);
  }
  return described;
}

}  // namespace roost::scheduler

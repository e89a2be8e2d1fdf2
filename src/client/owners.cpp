#include "client/owners.h"

#include <algorithm>
#include <cstdio>
#include <ctime>
#include <utility>

#include <fmt/core.h>

#include "text/printable.h"

namespace roost::client {
namespace {

using namespace std::chrono_literals;

// Each job earns some, but cheap jobs cannot save up without end for costly ones.
constexpr std::chrono::nanoseconds earned_by_a_job = 1ms, most_saved = 1s;

}  // namespace

std::map<SetId, std::string> owners_of(Pool& pool, const std::set<SetId>& sets) {
  std::map<SetId, std::string> owners;
  if (sets.empty()) return owners;
  protocol::ListSets request;
  request.mutable_ids()->Add(sets.begin(), sets.end());
  const protocol::Sets found = pool.list_sets(request);
  for (const protocol::SetInfo& set : found.sets()) owners.emplace(set.id(), set.owner());
  return owners;
}

protocol::Selection queued_jobs_of(Pool& pool, std::span<const std::string> owners) {
  protocol::Selection selection;
  for (const std::string& owner : owners) {
    const protocol::Sets found = pool.queued_sets(owner);
    for (const protocol::SetInfo& set : found.sets()) selection.add_ranges()->set_set(set.id());
  }
  return selection;
}

std::vector<std::string> only_caller(Pool& pool) {
  const std::string& name = pool.caller().name;
  return name.empty() ? std::vector<std::string>{} : std::vector{name};
}

std::string not_yours(const protocol::SetInfo& set, std::string_view deed) {
  return fmt::format(
      "{} is {}'s, and only its owner or an administrator can {}",
      set.job_count() == 1 ? fmt::format("job {}.0", set.id()) : fmt::format("set {}", set.id()),
      text::printable(set.owner()), deed);
}

std::chrono::nanoseconds cpu_time() {
  timespec time{};
  ::clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
  return std::chrono::seconds{time.tv_sec} + std::chrono::nanoseconds{time.tv_nsec};
}

void Allowances::stop() {
  if (charged_ != nullptr) charged_->left -= cpu_time() - since_;
  charged_ = nullptr;
}

bool Allowances::admit(const protocol::SetInfo& set) {
  stop();
  if (caller_.owns(set)) return true;

  Account& account = accounts_[set.owner()];
  if (account.left < 0s) {
    if (std::exchange(account.is_spent, true)) return false;
    fmt::print(
        stderr,
        "warning: the rest of {0}'s jobs are left out, as their expressions are very slow to evaluate. "
        "Asking for {0}'s jobs by name or id lists them.\n",
        text::printable(set.owner()));
    return false;
  }
  account.left = std::min(account.left + earned_by_a_job, most_saved);
  charged_ = &account;
  since_ = cpu_time();
  return true;
}

}  // namespace roost::client

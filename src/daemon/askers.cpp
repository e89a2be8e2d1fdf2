#include "daemon/askers.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>

#include <fmt/core.h>

#include "os/error.h"
#include "os/identity.h"
#include "text/printable.h"

namespace roost::daemon {
namespace {

using controller::Caller;

constexpr std::size_t most_threads = 1024;

/// Or why they have none that will do.
using Found = std::variant<os::Account, std::string>;

Found account_of(uid_t uid) {
  const auto account = os::find_account(uid);
  if (!account) return fmt::format("the user id {} has no account, and the pool serves only accounts", uid);
  // Jobs are owned, and run, by name.
  if (const auto named = os::find_account(account->name); !named || named->uid != uid) {
    return fmt::format(
        "the user id {} is called {}, but that name stands for {}, so the pool cannot tell who you are", uid,
        account->name, named ? fmt::format("the user id {}", named->uid) : "no account");
  }
  return *account;
}

Found account_of(const std::string& name) {
  if (const auto account = os::find_account(name); account && account->name == name) return *account;
  return fmt::format(
      "the controller's machine has no account called {}. Users are matched by name, so ask for one there",
      text::printable(name));
}

Askers::Verdict judge(const Who& who, const std::string& admin_group,
                      const std::vector<std::string>& allowed) try {
  const Found found = std::visit([](const auto& user) { return account_of(user); }, who);
  const auto* account = std::get_if<os::Account>(&found);
  if (account == nullptr) return std::get<std::string>(found);
  const uid_t uid = account->uid;
  const auto group = uid == 0 || admin_group.empty() ? std::nullopt : os::find_group(admin_group);
  return controller::Asker{
      .name = account->name,
      .is_administrator = uid == 0 || (group && std::ranges::count(os::groups_of(*account), *group) > 0),
      .may_run_jobs = !os::is_system_account(uid) || std::ranges::count(allowed, account->name) > 0};
} catch (const std::exception& error) {
  const auto* uid = std::get_if<uid_t>(&who);
  return fmt::format(
      "the pool cannot find out who {} is: {}",
      uid != nullptr ? fmt::format("the user id {}", *uid) : text::printable(std::get<std::string>(who)),
      error.what());
}

}  // namespace

Askers::Askers(Loop& loop, bool is_shared, const protocol::Policy& policy, OnVerdict on_verdict)
    : policy_{policy},
      on_verdict_{std::move(on_verdict)},
      threads_{most_threads},
      outcomes_{loop, os::File{os::check(::fcntl(threads_.fd(), F_DUPFD_CLOEXEC, 0), "dup")}} {
  if (!is_shared) owner_ = {.name = os::current_account().name, .is_administrator = true};
  await_outcomes();
}

void Askers::await_outcomes() {
  outcomes_.when_readable([this] {
    threads_.run_sequels();
    await_outcomes();
  });
}

void Askers::identify(Caller caller, const Who& who) {
  if (owner_) {
    if (who == Who{::geteuid()} || who == Who{owner_->name}) return on_verdict_(caller, *owner_);
    return on_verdict_(caller, "this pool serves only the user who started it");
  }
  const auto [waiting, is_first] = latecomers_.try_emplace(who);
  waiting->second.push_back(caller);
  if (is_first) look_up(who);
}

void Askers::withdraw(Caller caller, const Who& who) {
  if (const auto waiting = latecomers_.find(who); waiting != latecomers_.end())
    std::erase(waiting->second, caller);
}

void Askers::look_up(const Who& who) {
  const auto& allowed = policy_.allowed_system_accounts();
  threads_.start(
      [this, who, callers = std::exchange(latecomers_.at(who), {}), group = policy_.admin_group(),
       names = std::vector<std::string>{allowed.begin(), allowed.end()}]() -> worker::Threads::Sequel {
        return [this, who, callers, verdict = judge(who, group, names)] {
          for (const Caller caller : callers) on_verdict_(caller, verdict);
          if (!latecomers_.at(who).empty()) return look_up(who);
          latecomers_.erase(who);
        };
      });
}

}  // namespace roost::daemon

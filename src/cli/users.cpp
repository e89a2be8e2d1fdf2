#include "cli/users.h"

#include <algorithm>

#include <fmt/core.h>

#include "cli/selection.h"
#include "client/owners.h"
#include "os/identity.h"

namespace roost::cli {
namespace {

bool is_known(client::Pool& pool, const std::string& name) {
  return !name.empty() && (!pool.queued_sets(name).sets().empty() || os::find_account(name) ||
                           !finished_sets(pool, name, 1).sets().empty());
}

}  // namespace

bool chooses_users(const Arguments& arguments) {
  return arguments.has("user") || arguments.has("mine") || arguments.has("all-users");
}

void require_user(client::Pool& pool, const std::string& name) {
  if (!is_known(pool, name)) throw std::runtime_error{fmt::format("there is no user {}", quote(name))};
}

std::vector<std::string> chosen_owners(const Arguments& arguments, client::Pool& pool, Whose by_default) {
  for (const char* other : {"mine", "all-users"}) arguments.forbid_together("user", other);
  std::vector<std::string> owners;
  for (const auto& [flag, name] : arguments.uses()) {
    if (flag != "user" || std::ranges::count(owners, name) > 0) continue;
    require_user(pool, owners.emplace_back(name));
  }
  const bool is_own = arguments.has("mine") || (by_default == Whose::mine && !chooses_users(arguments));
  return is_own ? client::only_caller(pool) : owners;
}

term::Cell owner_cell(const protocol::SetInfo& set, bool is_shown) { return {is_shown ? set.owner() : ""}; }

}  // namespace roost::cli

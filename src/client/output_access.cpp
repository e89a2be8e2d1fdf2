#include "client/output_access.h"

#include <grp.h>
#include <unistd.h>

#include <cstdlib>

#include <fmt/core.h>

#include "client/owners.h"
#include "os/error.h"
#include "text/printable.h"
#include "transfer/window.h"

namespace roost::client {
namespace {

/// Gives root a user's effective ids and groups for a while.
class Impersonation {
 public:
  Impersonation(const os::Account& user, const std::vector<gid_t>& groups)
      : own_groups_(static_cast<std::size_t>(os::check(::getgroups(0, nullptr), "getgroups"))) {
    os::check(::getgroups(static_cast<int>(own_groups_.size()), own_groups_.data()), "getgroups");
    os::check(::setgroups(groups.size(), groups.data()), "setgroups");
    os::check(::setegid(user.gid), "setegid");
    os::check(::seteuid(user.uid), "seteuid");
  }
  Impersonation(const Impersonation&) = delete;
  Impersonation& operator=(const Impersonation&) = delete;

  ~Impersonation() {
    if (::seteuid(0) != 0 || ::setegid(own_gid_) != 0 ||
        ::setgroups(own_groups_.size(), own_groups_.data()) != 0)
      std::abort();
  }

 private:
  gid_t own_gid_ = ::getegid();
  std::vector<gid_t> own_groups_;
};

os::File open_as_administrator(const std::string& path, const os::Account& owner) try {
  return transfer::open_if_owned(path, owner);
} catch (const std::runtime_error& error) {
  throw std::runtime_error{
      fmt::format("{}. Under sudo, it is read with {}'s rights.", error.what(), owner.name)};
}

}  // namespace

OutputAccess::OutputAccess(const Caller& caller, const protocol::SetInfo& set) {
  if (caller.owns(set)) return;
  if (!caller.is_administrator) throw std::runtime_error{not_yours(set, "read its output")};
  owner_ = os::find_account(set.owner());
  if (!owner_)
    throw std::runtime_error{
        fmt::format("its owner, {}, has no account any more", text::printable(set.owner()))};
  groups_ = os::groups_of(*owner_);
}

os::File OutputAccess::open(const std::string& path) const {
  if (!owner_) return transfer::open_gently(path);
  if (::geteuid() != 0) return open_as_administrator(path, *owner_);
  const Impersonation as_owner{*owner_, groups_};
  return transfer::open_gently(path);
}

}  // namespace roost::client

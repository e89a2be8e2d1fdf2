#include "client/output_access.h"

#include <fcntl.h>
#include <grp.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstdlib>
#include <system_error>

#include <fmt/core.h>

#include "client/owners.h"
#include "os/error.h"
#include "text/printable.h"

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

struct stat status_of(const os::File& file, const std::string& path) {
  struct stat status{};
  os::check(::fstat(file.fd(), &status), "stat", text::printable(path));
  return status;
}

os::File open_if_there(const std::string& path, int flags) {
  os::File file{::open(path.c_str(), flags | O_CLOEXEC)};
  if (file || errno == ENOENT || errno == ENOTDIR) return file;
  const int code = errno;
  throw std::system_error{code, std::generic_category(), fmt::format("open '{}'", text::printable(path))};
}

/// Merely opening a device can do something, so it is looked at first.
os::File open_gently(const std::string& path) {
  os::File place = open_if_there(path, O_PATH);
  if (!place || !S_ISREG(status_of(place, path).st_mode)) return place;
  return open_if_there(path, O_RDONLY | O_NONBLOCK | O_NOCTTY);
}

os::File open_as_administrator(const std::string& path, const os::Account& owner) try {
  os::File file = open_gently(path);
  if (!file) return file;
  if (const struct stat status = status_of(file, path); S_ISREG(status.st_mode) && status.st_uid != owner.uid)
    throw std::runtime_error{fmt::format("'{}' does not belong to {}", text::printable(path), owner.name)};
  return file;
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
  if (!owner_) return open_gently(path);
  if (::geteuid() != 0) return open_as_administrator(path, *owner_);
  const Impersonation as_owner{*owner_, groups_};
  return open_gently(path);
}

}  // namespace roost::client

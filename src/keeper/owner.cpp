#include "keeper/owner.h"

#include <fcntl.h>
#include <grp.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <stdexcept>
#include <system_error>

#include <fmt/core.h>

#include "keeper/shared_install.h"
#include "os/error.h"
#include "os/file.h"
#include "os/identity.h"
#include "os/spawn.h"
#include "text/printable.h"
#include "text/strings.h"

namespace roost::keeper {
namespace {

constexpr int folder_flags = O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC;

uid_t owner_of(int folder, const std::string& name) {
  struct stat status{};
  os::check(::fstatat(folder, name.c_str(), &status, AT_SYMLINK_NOFOLLOW | AT_EMPTY_PATH), "stat", name);
  return status.st_uid;
}

/// The daemon names the place, so it must be one where the daemon could make a folder itself. A folder that
/// is the user's already is not opened.
void give_folder(const std::filesystem::path& path, const os::Account& account, uid_t daemon) {
  const os::File parent{path.parent_path(), folder_flags};
  const std::string name = path.filename();
  if (owner_of(parent.fd(), "") != daemon || name != account.name)
    throw std::runtime_error{fmt::format("'{}' is not a place for a user's scratch", path.native())};

  while (::mkdirat(parent.fd(), name.c_str(), 0700) != 0) {
    if (errno != EEXIST) os::throw_errno("mkdir", path.native());
    const uid_t holder = owner_of(parent.fd(), name);
    if (holder == account.uid) return;
    if (holder == 0) break;  // Another supervisor has just made it.
    // An earlier account had this name.
    const std::string aside = fmt::format("{}.{}.{}", name, holder, ::getpid());
    os::check(::renameat(parent.fd(), name.c_str(), parent.fd(), aside.c_str()), "rename", path.native());
  }
  const os::File folder{os::check(::openat(parent.fd(), name.c_str(), folder_flags), "open", path.native())};
  if (owner_of(folder.fd(), "") == 0)
    os::check(::fchown(folder.fd(), account.uid, account.gid), "chown", path.native());
}

/// A directory service that is away is the machine's trouble and not the job's, and EAGAIN tells the agent
/// so.
std::optional<os::Account> look_up(const std::string& name) try {
  return os::find_account(name);
} catch (const std::system_error&) {
  throw std::system_error{EAGAIN, std::generic_category(), "read the user database"};
}

void must(bool has_worked, const char* step) noexcept {
  if (has_worked) return;
  std::fprintf(stderr, "roost-keeper: could not give up privilege: %s failed\n", step);
  std::abort();
}

}  // namespace

std::string Owner::to_text() const {
  std::string text = fmt::format("{} {}", uid, gid);
  for (const gid_t group : groups) text += fmt::format(" {}", group);
  return text + '\n' + home;
}

Owner Owner::from_text(std::string_view text) {
  const std::size_t line_end = text.find('\n');
  std::vector<gid_t> ids;
  for (const std::string_view word : text::split(text.substr(0, line_end)))
    ids.push_back(text::to_number<gid_t>(word).value());
  return {ids.at(0), ids.at(1), {ids.begin() + 2, ids.end()}, std::string{text.substr(line_end + 1)}};
}

Owner admit_owner(const launch::User& user, uid_t daemon) {
  const std::string name = text::printable(user.name());
  const std::optional<os::Account> account = look_up(user.name());
  if (!account) throw AccountRefused{fmt::format("the machine has no account '{}'", name)};
  if (os::is_system_account(account->uid) &&
      std::ranges::count(plain_setting("ALLOW_SYSTEM_ACCOUNTS"), user.name()) == 0) {
    throw AccountRefused{
        fmt::format("{} is a system account, and no plain ALLOW_SYSTEM_ACCOUNTS line of {} names it", name,
                    os::shared_install::settings)};
  }
  give_folder(user.folder(), *account, daemon);
  return {account->uid, account->gid, os::groups_of(*account), account->home};
}

void become(const Owner& owner) noexcept {
  try {
    os::close_descriptors();
  } catch (const std::exception&) {
    must(false, "closing descriptors");
  }
  must(::clearenv() == 0, "clearenv");
  must(::setgroups(owner.groups.size(), owner.groups.data()) == 0, "setgroups");
  must(::setresgid(owner.gid, owner.gid, owner.gid) == 0, "setresgid");
  must(::setresuid(owner.uid, owner.uid, owner.uid) == 0, "setresuid");
  // Until an exec, our memory holds other users' launches.
  must(::prctl(PR_SET_DUMPABLE, 0) == 0, "prctl");

  uid_t real = 0, effective = 0, saved = 0;
  must(::getresuid(&real, &effective, &saved) == 0 && real == owner.uid && effective == real && saved == real,
       "getresuid");
  must(::getresgid(&real, &effective, &saved) == 0 && real == owner.gid && effective == real && saved == real,
       "getresgid");
  must(owner.uid == 0 || ::setuid(0) != 0, "losing the way back to root");
}

}  // namespace roost::keeper

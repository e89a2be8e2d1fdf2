#include "os/identity.h"

#include <grp.h>
#include <pwd.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "os/error.h"
#include "os/file.h"
#include "text/strings.h"

namespace roost::os {
namespace {

/// For getpwnam_r(3) and its kin. The entry's strings lie in the buffer.
template <typename Key, typename Entry>
bool look_up(int (*call)(Key, Entry*, char*, std::size_t, Entry**), Key key, Entry& entry,
             std::string& buffer) {
  Entry* found = nullptr;
  int code = ERANGE;
  for (std::size_t size = 1024; code == ERANGE; size *= 2) {
    buffer.resize(size);
    code = call(key, &entry, buffer.data(), buffer.size(), &found);
  }
  errno = code;
  if (code != 0 && code != ENOENT && code != ESRCH) throw_errno("read the user database");
  return found != nullptr;
}

template <typename Key>
std::optional<Account> account_by(int (*call)(Key, passwd*, char*, std::size_t, passwd**), Key key) {
  passwd entry{};
  std::string buffer;
  if (!look_up(call, key, entry, buffer)) return std::nullopt;
  return Account{entry.pw_name, entry.pw_dir, entry.pw_uid, entry.pw_gid};
}

uid_t lowest_ordinary_uid() {
  constexpr uid_t usual = 1000;
  constexpr const char* path = "/etc/login.defs";
  const std::string file = ::access(path, R_OK) == 0 ? read_file(path) : "";
  for (const std::string_view line : text::split(file, "\n")) {
    const std::vector<std::string_view> words = text::split(line);
    if (words.size() >= 2 && words[0] == "UID_MIN") return text::to_number<uid_t>(words[1]).value_or(usual);
  }
  return usual;
}

}  // namespace

std::optional<Account> find_account(uid_t uid) { return account_by(::getpwuid_r, uid); }
std::optional<Account> find_account(const std::string& name) {
  return account_by(::getpwnam_r, name.c_str());
}

std::optional<gid_t> find_group(const std::string& name) {
  group entry{};
  std::string buffer;
  return look_up(::getgrnam_r, name.c_str(), entry, buffer) ? std::optional{entry.gr_gid} : std::nullopt;
}

std::vector<gid_t> groups_of(const Account& account) {
  std::vector<gid_t> groups;
  int count = 64;
  do {
    groups.resize(count);
  } while (::getgrouplist(account.name.c_str(), account.gid, groups.data(), &count) < 0);
  groups.resize(count);
  return groups;
}

bool is_system_account(uid_t uid) {
  constexpr uid_t nobody = 65534;
  return uid == 0 || uid == nobody || uid < lowest_ordinary_uid();
}

Account current_account() {
  return find_account(::geteuid())
      .value_or(Account{std::to_string(::geteuid()), "/", ::geteuid(), ::getegid()});
}

std::string host_name() {
  utsname names{};
  check(::uname(&names), "uname");
  return names.nodename;
}

}  // namespace roost::os

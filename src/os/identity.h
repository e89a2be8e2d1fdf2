#pragma once

#include <sys/types.h>

#include <optional>
#include <string>
#include <vector>

// The user database may be across a network, so any look-up can block. All are safe in threads.
namespace roost::os {

struct Account {
  std::string name;
  std::string home;
  uid_t uid = 0;
  gid_t gid = 0;
};

/// These return nothing if there is no such entry, and throw if the database cannot say.
std::optional<Account> find_account(uid_t uid);
std::optional<Account> find_account(const std::string& name);
std::optional<gid_t> find_group(const std::string& name);

/// Its own group included.
std::vector<gid_t> groups_of(const Account& account);

/// Root, nobody, and the others below UID_MIN of login.defs(5).
bool is_system_account(uid_t uid);

/// The effective user. One that the user database does not know, as in a container, is named by number.
Account current_account();

std::string host_name();

}  // namespace roost::os

#pragma once

#include <sys/types.h>

#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "launch/launch.pb.h"

// Whom a shared install's keeper acts for, and how a child of it becomes that user.
namespace roost::keeper {

struct Owner {
  uid_t uid = 0;
  gid_t gid = 0;
  std::vector<gid_t> groups;
  std::string home;

  /// To pass it from the child that looked it up.
  std::string to_text() const;
  static Owner from_text(std::string_view text);
};

/// There is no such account, or it is the system's and the settings do not allow it.
struct AccountRefused : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// Looks the user up, and gives them their folder. It can block, so it is for a child.
Owner admit_owner(const launch::User& user, uid_t daemon);

/// Gives up root, and the keeper's descriptors and environment, for good. Aborts
/// if any step fails.
void become(const Owner& owner) noexcept;

}  // namespace roost::keeper

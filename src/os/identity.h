#pragma once

#include <string>

namespace roost::os {

struct Account {
  std::string name;
  std::string home;
};

/// The effective user. One that the user database does not know, as in a container, is named by number.
Account current_account();

std::string host_name();

}  // namespace roost::os

#include "os/identity.h"

#include <pwd.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "os/error.h"

namespace roost::os {

Account current_account() {
  if (const passwd* entry = ::getpwuid(::geteuid())) return {entry->pw_name, entry->pw_dir};
  return {std::to_string(::geteuid()), "/"};
}

std::string host_name() {
  utsname names{};
  check(::uname(&names), "uname");
  return names.nodename;
}

}  // namespace roost::os

#include "macro/scope.h"

#include <unistd.h>

#include <climits>
#include <cstdlib>
#include <ctime>

#include "os/error.h"

namespace roost::macro {

std::optional<std::string_view> ProcessScope::environment(std::string_view name) {
  const char* value = std::getenv(std::string{name}.c_str());
  if (value == nullptr) return std::nullopt;
  return value;
}

std::uint64_t ProcessScope::random() {
  std::uint64_t bits = 0;
  os::check(::getentropy(&bits, sizeof bits), "getentropy");
  return bits;
}

std::string_view ProcessScope::working_directory() {
  if (working_directory_.empty()) {
    char path[PATH_MAX];
    if (::getcwd(path, sizeof path) == nullptr) os::throw_errno("find the working directory");
    working_directory_ = path;
  }
  return working_directory_;
}

std::int64_t ProcessScope::now() { return std::time(nullptr); }

}  // namespace roost::macro

// The module of ranks/moved_folder.h. It links no library, so that one build loads under any glibc.
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <climits>
#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "ranks/moved_folder.h"

namespace {

namespace moved = roost::ranks::moved_folder;

/// What the path has after the folder that this variable names, if it lies there.
const char* rest_after(const char* variable, const char* path) {
  const char* folder = std::getenv(variable);
  if (folder == nullptr || std::strncmp(path, folder, std::strlen(folder)) != 0) return nullptr;
  const char* rest = path + std::strlen(folder);
  return *rest == '\0' || *rest == '/' ? rest : nullptr;
}

/// The shell passes us on to the daemon, but the daemon must not to the ranks. We are first in the list.
[[gnu::constructor]] void stay_out_of_ranks() {
  const char* modules = std::getenv("LD_PRELOAD");
  if (modules == nullptr || std::strcmp(program_invocation_short_name, "sh") == 0) return;
  if (const char* others = std::strchr(modules, ':')) {
    ::setenv("LD_PRELOAD", others + 1, 1);
  } else {
    ::unsetenv("LD_PRELOAD");
  }
}

}  // namespace

extern "C" int chdir(const char* path) noexcept {
  const char* here = std::getenv(moved::here);
  for (const char* variable : {moved::typed, moved::real}) {
    const char* rest = rest_after(variable, path);
    if (here == nullptr || rest == nullptr) continue;
    std::array<char, PATH_MAX> other;
    const int length = std::snprintf(other.data(), other.size(), "%s%s", here, rest);
    if (length < PATH_MAX && ::syscall(SYS_chdir, other.data()) == 0) return 0;
  }
  return static_cast<int>(::syscall(SYS_chdir, path));
}

// The module of ranks/moved_folder.h. It links no library, so that one build loads under any glibc.
#include <fcntl.h>
#include <sys/stat.h>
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

/// Makes the call on this node's own file, or failing that on the path as it was given.
template <typename Call>
int on_own_file(const char* path, const Call& call) {
  const char* here = std::getenv(moved::here);
  for (const char* variable : {moved::typed, moved::real}) {
    const char* rest = here != nullptr ? rest_after(variable, path) : nullptr;
    if (rest == nullptr) continue;
    std::array<char, PATH_MAX> own;
    if (std::snprintf(own.data(), own.size(), "%s%s", here, rest) < PATH_MAX && call(own.data()) == 0)
      return 0;
  }
  return static_cast<int>(call(path));
}

}  // namespace

// What the daemons call to enter the folder, and to find and start the program.
extern "C" {

int chdir(const char* path) noexcept {
  return on_own_file(path, [](const char* own) { return ::syscall(SYS_chdir, own); });
}

int access(const char* name, int type) noexcept {
  return on_own_file(name, [&](const char* own) { return ::syscall(SYS_faccessat, AT_FDCWD, own, type); });
}

#ifdef SYS_newfstatat
int stat(const char* file, struct stat* buf) noexcept {
  return on_own_file(file, [&](const char* own) { return ::syscall(SYS_newfstatat, AT_FDCWD, own, buf, 0); });
}
#endif

int execve(const char* path, char* const argv[], char* const envp[]) noexcept {
  return on_own_file(path, [&](const char* own) { return ::syscall(SYS_execve, own, argv, envp); });
}

int execvp(const char* file, char* const argv[]) noexcept {
  return on_own_file(file, [&](const char* own) { return ::execvpe(own, argv, environ); });
}
}

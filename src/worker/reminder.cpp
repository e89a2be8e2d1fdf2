#include "worker/reminder.h"

#include <fcntl.h>
#include <linux/major.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include <fmt/core.h>

#include "os/file.h"
#include "os/processes.h"
#include "os/tree.h"
#include "text/strings.h"

namespace roost::worker {
namespace {

/// On Linux each thread has a niceness of its own.
void renice(pid_t pid, int niceness) {
  for (const std::string& name : os::list_folder(fmt::format("/proc/{}/task", pid))) {
    const auto thread = text::to_number<id_t>(name);
    if (thread && ::getpriority(PRIO_PROCESS, *thread) < niceness)
      ::setpriority(PRIO_PROCESS, *thread, niceness);
  }
}

/// Merely opening a device of another kind, such as a serial line to an instrument, could disturb it.
bool is_our_terminal(const std::string& path) {
  constexpr unsigned consoles = 64;
  struct stat status{};
  if (::stat(path.c_str(), &status) != 0 || !S_ISCHR(status.st_mode) || status.st_uid != ::geteuid())
    return false;
  return major(status.st_rdev) == UNIX98_PTY_SLAVE_MAJOR ||
         (major(status.st_rdev) == TTY_MAJOR && minor(status.st_rdev) < consoles);
}

/// Where its own messages go, or else the terminal that it was started from.
void tell(pid_t pid, dev_t controlling_terminal, std::string_view line) {
  std::vector<std::string> paths{fmt::format("/proc/{}/fd/2", pid), fmt::format("/proc/{}/fd/1", pid)};
  if (major(controlling_terminal) == UNIX98_PTY_SLAVE_MAJOR)
    paths.push_back(fmt::format("/dev/pts/{}", minor(controlling_terminal)));
  if (major(controlling_terminal) == TTY_MAJOR)
    paths.push_back(fmt::format("/dev/tty{}", minor(controlling_terminal)));
  const std::string text = fmt::format("\r\n{}\r\n", line);
  for (const std::string& path : paths) {
    if (!is_our_terminal(path)) continue;
    const os::File terminal{::open(path.c_str(), O_WRONLY | O_NOCTTY | O_NONBLOCK | O_CLOEXEC)};
    if (terminal && ::write(terminal.fd(), text.data(), text.size()) > 0) return;
  }
}

}  // namespace

void remind(pid_t pid, std::uint64_t start_ticks, int niceness, std::string_view line) {
  struct stat folder{};
  if (::stat(fmt::format("/proc/{}", pid).c_str(), &folder) != 0 || folder.st_uid != ::geteuid()) return;
  const auto status = os::process_status(pid);
  if (!status || status->start_ticks != start_ticks) return;
  if (niceness > 0) renice(pid, niceness);
  if (!line.empty()) tell(pid, status->terminal, line);
}

}  // namespace roost::worker

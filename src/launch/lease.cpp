#include "launch/lease.h"

#include <fcntl.h>
#include <unistd.h>

#include <ctime>

#include "os/error.h"
#include "os/file.h"

namespace roost::launch {

std::int64_t boot_ms() {
  timespec now{};
  ::clock_gettime(CLOCK_BOOTTIME, &now);
  return now.tv_sec * 1000 + now.tv_nsec / 1'000'000;
}

/// In place, so that a full disk cannot cost the runs their leases.
void note_contact(const std::string& path, std::int64_t at_boot_ms) {
  const os::File file{path, O_WRONLY | O_CREAT};
  os::check(::pwrite(file.fd(), &at_boot_ms, sizeof at_boot_ms, 0), "write", path);
}

std::optional<std::int64_t> last_contact(const std::string& path) {
  const os::File file{::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY)};
  std::int64_t at = 0;
  if (!file || ::pread(file.fd(), &at, sizeof at, 0) != sizeof at || at > boot_ms()) return std::nullopt;
  return at;
}

}  // namespace roost::launch

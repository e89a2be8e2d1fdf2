#include "os/sync.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <vector>

#include "os/error.h"
#include "os/file.h"

namespace roost::os {
namespace {

// A sync of a whole file system also waits for other programs' data, so it has to save many small ones.
constexpr std::size_t most_synced_singly = 128;

}  // namespace

void sync_paths(std::span<const std::string> paths) {
  std::vector<dev_t> synced;
  for (const std::string& path : paths) {
    const File file{::open(path.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC)};
    if (!file && (errno == ENOENT || errno == ENOTDIR || errno == EACCES)) continue;
    struct stat status{};
    check(::fstat(check(file.fd(), "open", path), &status), "stat", path);
    if (paths.size() <= most_synced_singly) {
      // Some network file systems cannot sync a folder, and have no need to.
      if (::fsync(file.fd()) < 0 && errno != EINVAL) throw_errno("sync", path);
    } else if (std::ranges::count(synced, status.st_dev) == 0) {
      check(::syncfs(file.fd()), "sync", path);
      synced.push_back(status.st_dev);
    }
  }
}

void replace_file(const std::string& path, std::string_view content, mode_t mode) {
  const std::string draft = path + ".new";
  write_file(draft, content, 0600);
  check(::chmod(draft.c_str(), mode), "chmod", draft);
  sync_paths(std::array{draft});
  check(std::rename(draft.c_str(), path.c_str()), "rename", draft);
  sync_paths(std::array{path.substr(0, path.rfind('/') + 1) + '.'});
}

}  // namespace roost::os

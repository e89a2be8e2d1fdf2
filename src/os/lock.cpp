#include "os/lock.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include "os/error.h"

namespace roost::os {
namespace {

constexpr struct flock whole_file = {.l_type = F_WRLCK, .l_whence = SEEK_SET};

}  // namespace

File lock_file(const std::string& path) {
  File file{path, O_RDWR | O_CREAT};
  check(uninterrupted([&] { return ::fcntl(file.fd(), F_SETLKW, &whole_file); }), "lock", path);
  return file;
}

std::optional<File> try_lock_file(const std::string& path) {
  File file{path, O_RDWR | O_CREAT};
  if (::fcntl(file.fd(), F_SETLK, &whole_file) == 0) return file;
  if (errno != EAGAIN && errno != EACCES) throw_errno("lock", path);
  return std::nullopt;
}

std::optional<pid_t> lock_holder(const std::string& path) {
  if (::access(path.c_str(), F_OK) != 0 && errno == ENOENT) return std::nullopt;
  struct flock lock = whole_file;
  check(::fcntl(File{path, O_RDONLY}.fd(), F_GETLK, &lock), "test the lock on", path);
  if (lock.l_type == F_UNLCK) return std::nullopt;
  return lock.l_pid;
}

bool is_flocked(const File& file) {
  if (::flock(file.fd(), LOCK_SH | LOCK_NB) != 0) return true;
  ::flock(file.fd(), LOCK_UN);
  return false;
}

}  // namespace roost::os

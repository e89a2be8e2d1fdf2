// For LD_PRELOAD: makes each sync take SLOW_SYNC_MS longer, as on a spinning disk or NFS.
#include <sys/syscall.h>
#include <unistd.h>

#include <cstdlib>

namespace {

int slowly(long call, int fd) {
  const char* millis = std::getenv("SLOW_SYNC_MS");
  ::usleep(millis == nullptr ? 0 : std::strtoul(millis, nullptr, 10) * 1000);
  return static_cast<int>(::syscall(call, fd));
}

}  // namespace

extern "C" int fsync(int fd) { return slowly(SYS_fsync, fd); }
extern "C" int fdatasync(int fildes) { return slowly(SYS_fdatasync, fildes); }

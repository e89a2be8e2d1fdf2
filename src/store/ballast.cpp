#include "store/ballast.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdint>
#include <tuple>

#include "os/exists.h"
#include "os/file.h"

namespace roost::store {
namespace {

constexpr off_t most_bytes = off_t{4} << 20, piece_bytes = off_t{64} << 10, room_bytes = off_t{256} << 10;

off_t full_size(const os::File& file) {
  constexpr std::uint64_t parts_of_a_small_disk = 32;
  struct statvfs disk{};
  if (::fstatvfs(file.fd(), &disk) != 0 || disk.f_blocks == 0) return most_bytes;
  return static_cast<off_t>(std::min<std::uint64_t>(
      most_bytes, std::uint64_t{disk.f_blocks} * disk.f_frsize / parts_of_a_small_disk));
}

bool means_full(int code) { return code == ENOSPC || code == EDQUOT; }

}  // namespace

off_t Ballast::size() const {
  struct stat status{};
  return ::stat(path_.c_str(), &status) == 0 ? status.st_size : 0;
}

bool Ballast::refill() const {
  const os::File file{::open(path_.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0600)};
  if (!file) return !means_full(errno);
  // Unlike the count of free blocks, taking the room heeds quotas.
  off_t taken = std::min(size(), most_bytes);
  const off_t full = std::max(taken, full_size(file));
  int code = 0;
  for (; taken < full + room_bytes; taken += piece_bytes) {
    code = ::posix_fallocate(file.fd(), taken, piece_bytes);
    if (code != 0) break;
  }
  std::ignore = ::ftruncate(file.fd(), std::min(taken, full));
  return !means_full(code);
}

bool Ballast::exists() const { return os::exists(path_); }

void Ballast::remove() const { ::unlink(path_.c_str()); }

bool Ballast::shed(off_t bytes) const {
  const off_t left = size();
  return left > 0 && ::truncate(path_.c_str(), std::max<off_t>(left - bytes, 0)) == 0;
}

}  // namespace roost::store

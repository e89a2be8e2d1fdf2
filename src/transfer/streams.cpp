#include "transfer/streams.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include "os/error.h"
#include "os/sync.h"
#include "transfer/copy.h"
#include "transfer/paths.h"

namespace roost::transfer {
namespace {

constexpr std::size_t piece_size = 256 << 10;
constexpr int appending = O_WRONLY | O_CREAT | O_APPEND | O_NOCTTY;

std::uint64_t size_of(const os::File& file, const std::string& path) {
  struct stat status{};
  os::check(::fstat(file.fd(), &status), "stat", path);
  return static_cast<std::uint64_t>(status.st_size);
}

/// Beside the stream's file if we may, since that is where there must be room.
os::File nameless_file(const std::string& folder) {
  for (const std::string& place : {folder, std::string{"/var/tmp"}, std::string{"/tmp"}}) {
    const std::string path = join_path(place, unique_name());
    os::File file{::open(path.c_str(), O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600)};
    if (file && ::unlink(path.c_str()) == 0) return file;
  }
  os::throw_errno("write in", folder);
}

}  // namespace

std::uint64_t open_stream(const std::string& path, bool keeps_earlier_output) {
  // Opening a pipe and closing it again would end whatever reads it.
  if (struct stat status{}; ::stat(path.c_str(), &status) == 0 && S_ISFIFO(status.st_mode)) return 0;
  return size_of({path, appending | (keeps_earlier_output ? 0 : O_TRUNC), 0666}, path);
}

ArrivingStream::ArrivingStream(std::string path, std::uint64_t base)
    : path_{std::move(path)}, base_{base}, held_{nameless_file(parent_path(path_))} {}

void ArrivingStream::add(std::string_view bytes) {
  os::write_all(held_.fd(), bytes, path_);
  size_ += bytes.size();
}

void ArrivingStream::append(const std::function<bool()>& may_be_there) const {
  const os::File home{path_, appending | O_NONBLOCK, 0666};
  ::fcntl(home.fd(), F_SETFL, O_APPEND);
  // The worker of another call may still be at it. Some file systems have no locks.
  os::uninterrupted([&] { return ::flock(home.fd(), LOCK_EX); });
  std::uint64_t done = may_be_there() ? length_there(size_of(home, path_)) : 0;
  for (std::string piece; !(piece = read_at(held_.fd(), done, piece_size, path_)).empty();
       done += piece.size())
    os::write_all(home.fd(), piece, path_);
  if (::fsync(home.fd()) < 0 && errno != EINVAL) os::throw_errno("sync", path_);
  os::sync_paths(std::array{parent_path(path_)});
}

/// It is at the base, in whole or in part, unless other jobs have written since. Then it is at the end.
std::uint64_t ArrivingStream::length_there(std::uint64_t home_size) const {
  if (home_size <= base_) return 0;
  if (const std::uint64_t common = length_in_common(base_); common == size_ || base_ + common == home_size)
    return common;
  return home_size - base_ >= size_ && length_in_common(home_size - size_) == size_ ? size_ : 0;
}

std::uint64_t ArrivingStream::length_in_common(std::uint64_t offset) const {
  const os::File home{path_, O_RDONLY | O_NONBLOCK};
  for (std::uint64_t common = 0;;) {
    const std::string ours = read_at(held_.fd(), common, piece_size, path_);
    const std::string theirs = read_at(home.fd(), offset + common, piece_size, path_);
    const auto same = static_cast<std::uint64_t>(std::ranges::mismatch(ours, theirs).in1 - ours.begin());
    common += same;
    if (same < piece_size) return common;
  }
}

}  // namespace roost::transfer

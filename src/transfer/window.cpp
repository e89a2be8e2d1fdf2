#include "transfer/window.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>
#include <system_error>

#include <fmt/core.h>

#include "os/error.h"
#include "text/printable.h"
#include "transfer/copy.h"

namespace roost::transfer {
namespace {

struct stat status_of(const os::File& file, const std::string& path) {
  struct stat status{};
  os::check(::fstat(file.fd(), &status), "stat", text::printable(path));
  return status;
}

os::File open_if_there(const std::string& path, int flags) {
  os::File file{::open(path.c_str(), flags | O_CLOEXEC)};
  if (file || errno == ENOENT || errno == ENOTDIR) return file;
  const int code = errno;
  throw std::system_error{code, std::generic_category(), fmt::format("open '{}'", text::printable(path))};
}

}  // namespace

os::File open_gently(const std::string& path) {
  // Merely opening a device can do something, so it is looked at first.
  os::File place = open_if_there(path, O_PATH);
  if (!place || !S_ISREG(status_of(place, path).st_mode)) return place;
  return open_if_there(path, O_RDONLY | O_NONBLOCK | O_NOCTTY);
}

os::File open_if_owned(const std::string& path, const os::Account& owner) {
  os::File file = open_gently(path);
  if (!file) return file;
  if (const struct stat status = status_of(file, path);
      S_ISREG(status.st_mode) && status.st_uid != owner.uid) {
    throw std::system_error{EPERM, std::generic_category(),
                            fmt::format("'{}' does not belong to {}", text::printable(path), owner.name)};
  }
  return file;
}

Piece Window::read(std::uint64_t offset, std::uint64_t length) {
  if (os::File latest = open_(path_)) file_ = std::move(latest);
  struct stat status{};
  // On NFS the one that we had goes stale.
  if (!file_ || ::fstat(file_.fd(), &status) != 0 || !S_ISREG(status.st_mode)) return {};
  Piece piece{true, static_cast<std::uint64_t>(status.st_size)};
  if (offset < piece.size)
    piece.bytes = read_at(file_.fd(), offset, std::min(length, piece.size - offset), path_);
  return piece;
}

}  // namespace roost::transfer

#include "dialects/condor/growing_file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstring>
#include <stdexcept>

#include <fmt/core.h>

#include "os/error.h"
#include "text/printable.h"

namespace roost::condor {
namespace {

constexpr std::size_t piece_size = std::size_t{1} << 18;

/// Opening a named pipe would otherwise wait for its writer.
os::File open_at_once(const std::string& path) {
  return os::File{::open(path.c_str(), O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC)};
}

struct stat status_of(const os::File& file) {
  struct stat status{};
  os::check(::fstat(file.fd(), &status), "fstat");
  return status;
}

}  // namespace

GrowingFile::GrowingFile(std::string path) : path_{std::move(path)}, file_{open_at_once(path_)} {
  if (file_ && S_ISREG(status_of(file_).st_mode)) return;
  const char* cause = file_ ? "Not a regular file" : std::strerror(errno);
  throw std::runtime_error{fmt::format("Couldn't open {}: {}", text::printable(path_), cause)};
}

void GrowingFile::skip_to_last(std::size_t size) {
  const auto whole = static_cast<std::size_t>(status_of(file_).st_size);
  if (whole > size)
    os::check(::lseek(file_.fd(), static_cast<off_t>(whole - size), SEEK_SET), "seek in", path_);
}

std::string GrowingFile::read() {
  std::string bytes = os::read_all(file_.fd(), piece_size, path_);
  return bytes.empty() && start_over_if_changed() ? os::read_all(file_.fd(), piece_size, path_) : bytes;
}

bool GrowingFile::start_over_if_changed() {
  // Opening it again also makes NFS look past its cache.
  os::File latest = open_at_once(path_);
  if (!latest) return false;
  const struct stat before = status_of(file_), now = status_of(latest);
  const bool is_same = now.st_dev == before.st_dev && now.st_ino == before.st_ino;
  if (!S_ISREG(now.st_mode) || (is_same && now.st_size >= ::lseek(file_.fd(), 0, SEEK_CUR))) return false;
  file_ = std::move(latest);
  return true;
}

}  // namespace roost::condor

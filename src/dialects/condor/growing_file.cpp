#include "dialects/condor/growing_file.h"

#include <sys/stat.h>
#include <unistd.h>

#include <cstring>
#include <stdexcept>
#include <system_error>

#include <fmt/core.h>

#include "client/output_access.h"
#include "os/error.h"
#include "text/printable.h"

namespace roost::condor {
namespace {

constexpr std::size_t piece_size = std::size_t{1} << 18;

struct stat status_of(const os::File& file) {
  struct stat status{};
  os::check(::fstat(file.fd(), &status), "fstat");
  return status;
}

}  // namespace

GrowingFile::GrowingFile(std::string path) : path_{std::move(path)} {
  std::string cause;
  try {
    file_ = client::OutputAccess{}.open(path_);
    if (file_ && S_ISREG(status_of(file_).st_mode)) return;
    cause = file_ ? "Not a regular file" : std::strerror(ENOENT);
  } catch (const std::system_error& error) {
    cause = error.code().message();
  }
  throw std::runtime_error{fmt::format("Couldn't open {}: {}", text::printable(path_), cause)};
}

std::string GrowingFile::read() {
  std::string bytes = os::read_all(file_.fd(), piece_size, path_);
  return bytes.empty() && start_over_if_changed() ? os::read_all(file_.fd(), piece_size, path_) : bytes;
}

bool GrowingFile::start_over_if_changed() try {
  // Opening it again also makes NFS look past its cache.
  os::File latest = client::OutputAccess{}.open(path_);
  if (!latest) return false;
  const struct stat before = status_of(file_), now = status_of(latest);
  const bool is_same = now.st_dev == before.st_dev && now.st_ino == before.st_ino;
  if (!S_ISREG(now.st_mode) || (is_same && now.st_size >= ::lseek(file_.fd(), 0, SEEK_CUR))) return false;
  file_ = std::move(latest);
  return true;
} catch (const std::system_error&) {
  return false;  // The file that is open may still grow.
}

}  // namespace roost::condor

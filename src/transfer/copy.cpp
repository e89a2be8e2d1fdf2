#include "transfer/copy.h"

#include <fcntl.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <climits>

#include "os/error.h"
#include "os/file.h"
#include "transfer/paths.h"

namespace roost::transfer {
namespace {

bool is_folder(const std::string& path) {
  struct stat status{};
  return ::stat(path.c_str(), &status) == 0 && S_ISDIR(status.st_mode);
}

void copy_link(const std::string& source, const std::string& path, const std::string& name) {
  std::array<char, PATH_MAX + 1> target{};
  os::check(::readlink(source.c_str(), target.data(), PATH_MAX), "read", source);
  os::check(::symlink(target.data(), path.c_str()), "write", name);
}

std::uint64_t copy_file(const Item& item, const std::string& path, const std::string& name) {
  constexpr std::size_t step = std::size_t{1} << 30;
  const os::File from{item.source, O_RDONLY | O_NONBLOCK};
  os::File to{os::check(::open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600), "write", name)};
  const auto send = [&] { return ::sendfile(to.fd(), from.fd(), nullptr, step); };
  std::uint64_t bytes = 0;
  while (const ssize_t count = os::check(os::uninterrupted(send), "copy to", name)) bytes += count;
  // A file system without permissions refuses, and the copy is good all the same.
  ::fchmod(to.fd(), item.mode);
  os::check(::close(to.release()), "write", name);
  return bytes;
}

}  // namespace

std::vector<std::string> make_folders(const std::string& path, mode_t mode) {
  std::vector<std::string> missing;
  for (std::string folder = path; !folder.empty() && !is_folder(folder); folder = parent_path(folder)) {
    missing.insert(missing.begin(), folder);
  }
  for (const std::string& folder : missing) {
    // Its owner must be able to fill it, and a job beside this one may have made it first.
    if (::mkdir(folder.c_str(), folder == path ? mode | S_IRWXU : 0777) == 0) continue;
    const int code = errno == EEXIST ? ENOTDIR : errno;
    if (is_folder(folder)) continue;
    errno = code;
    os::throw_errno("make the folder", folder);
  }
  return missing;
}

std::uint64_t copy_item(const Item& item, const std::string& path, const std::string& name) {
  if (item.kind == Item::Kind::file) return copy_file(item, path, name);
  copy_link(item.source, path, name);
  return 0;
}

}  // namespace roost::transfer

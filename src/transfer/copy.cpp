#include "transfer/copy.h"

#include <fcntl.h>
#include <sys/random.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

#include <filesystem>

#include <fmt/core.h>

#include "os/error.h"
#include "os/file.h"
#include "os/tree.h"
#include "transfer/paths.h"

namespace roost::transfer {
namespace {

std::uint64_t make_file(const Item& item, const Fill& fill, const std::string& path,
                        const std::string& name) {
  os::File to{os::check(::open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600), "write", name)};
  const std::uint64_t bytes = fill(to.fd(), name);
  // A file system without permissions refuses, and the copy is good all the same.
  ::fchmod(to.fd(), item.mode);
  os::check(::close(to.release()), "write", name);
  return bytes;
}

}  // namespace

std::vector<std::string> make_folders(const std::string& path, mode_t mode) {
  std::vector<std::string> missing;
  for (std::string folder = path; !folder.empty() && !os::is_folder(folder); folder = parent_path(folder)) {
    missing.insert(missing.begin(), folder);
  }
  for (const std::string& folder : missing) {
    // Its owner must be able to fill it, and a job beside this one may have made it first.
    if (::mkdir(folder.c_str(), folder == path ? mode | S_IRWXU : 0777) == 0) continue;
    const int code = errno == EEXIST ? ENOTDIR : errno;
    if (os::is_folder(folder)) continue;
    errno = code;
    os::throw_errno("make the folder", folder);
  }
  return missing;
}

void make_private_folders(std::initializer_list<std::string> paths) {
  for (const std::string& path : paths) {
    if (::mkdir(path.c_str(), 0700) == 0) ::chmod(path.c_str(), 0700);
  }
}

std::string read_at(int fd, std::uint64_t offset, std::size_t length, const std::string& name) {
  std::string bytes(length, '\0');
  const auto read = [&] { return ::pread(fd, bytes.data(), length, static_cast<off_t>(offset)); };
  bytes.resize(static_cast<std::size_t>(os::check(os::uninterrupted(read), "read", name)));
  return bytes;
}

std::string through_links(const std::string& first) {
  constexpr int longest_chain = 40;
  std::filesystem::path path = first;
  for (int i = 0; i < longest_chain; ++i) {
    std::error_code not_a_link;
    const std::filesystem::path target = std::filesystem::read_symlink(path, not_a_link);
    if (not_a_link) return path;
    path = path.parent_path() / target;
  }
  errno = ELOOP;
  os::throw_errno("write", path.native());
}

std::string unique_name() {
  std::uint64_t random = 0;
  os::check(::getrandom(&random, sizeof random, 0), "getrandom");
  return fmt::format("{}{:016x}", own_prefix, random);
}

std::uint64_t copy_contents(int from, int to, const std::string& name) {
  constexpr std::size_t step = std::size_t{1} << 30;
  const auto send = [&] { return ::sendfile(to, from, nullptr, step); };
  std::uint64_t bytes = 0;
  while (const ssize_t count = os::check(os::uninterrupted(send), "copy to", name)) bytes += count;
  return bytes;
}

Fill copy_of(std::string source) {
  return [source = std::move(source)](int fd, const std::string& name) {
    return copy_contents(os::File{source, O_RDONLY | O_NONBLOCK}.fd(), fd, name);
  };
}

std::uint64_t make_item(const Item& item, const Fill& fill, const std::string& path,
                        const std::string& name) {
  if (item.kind == Item::Kind::file) return make_file(item, fill, path, name);
  os::check(::symlink(item.target.c_str(), path.c_str()), "write", name);
  return 0;
}

}  // namespace roost::transfer

#include "os/file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include "os/error.h"

namespace roost::os {

File::File(const std::string& path, int flags, mode_t mode)
    : fd_{check(uninterrupted([&] { return ::open(path.c_str(), flags | O_CLOEXEC, mode); }), "open", path)} {
}

File& File::operator=(File&& other) noexcept {
  if (this != &other) {
    close();
    fd_ = other.release();
  }
  return *this;
}

void File::close() noexcept {
  if (fd_ >= 0) ::close(release());
}

Pipe make_pipe() {
  std::array<int, 2> ends{};
  check(::pipe2(ends.data(), O_CLOEXEC), "pipe");
  return {File{ends[0]}, File{ends[1]}};
}

std::string read_all(int fd, std::size_t limit, std::string_view name) {
  std::string bytes;
  std::array<char, 16384> buffer;
  while (bytes.size() < limit) {
    const std::size_t wanted = std::min(buffer.size(), limit - bytes.size());
    const ssize_t count =
        check(uninterrupted([&] { return ::read(fd, buffer.data(), wanted); }), "read", name);
    if (count == 0) break;
    // Growing step by step would touch a large file's worth of memory twice.
    if (struct stat status{}; bytes.size() == buffer.size() && ::fstat(fd, &status) == 0)
      bytes.reserve(std::min(static_cast<std::size_t>(status.st_size), limit));
    bytes.append(buffer.data(), count);
  }
  return bytes;
}

void write_all(int fd, std::string_view bytes, std::string_view name) {
  while (!bytes.empty()) {
    bytes.remove_prefix(
        check(uninterrupted([&] { return ::write(fd, bytes.data(), bytes.size()); }), "write", name));
  }
}

std::string read_file(const std::string& path, std::size_t limit) {
  return read_all(File{path, O_RDONLY}.fd(), limit, path);
}

void write_file(const std::string& path, std::string_view bytes, mode_t mode) {
  write_all(File{path, O_WRONLY | O_CREAT | O_TRUNC, mode}.fd(), bytes, path);
}

}  // namespace roost::os

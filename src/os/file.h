#pragma once

#include <sys/types.h>

#include <cstddef>
#include <limits>
#include <string>
#include <string_view>
#include <utility>

namespace roost::os {

/// Owns a descriptor. Everything here opens with O_CLOEXEC, so that jobs inherit nothing.
class File {
 public:
  File() = default;
  explicit File(int fd) : fd_{fd} {}
  File(const std::string& path, int flags, mode_t mode = 0600);
  File(File&& other) noexcept : fd_{other.release()} {}
  File& operator=(File&& other) noexcept;
  ~File() { close(); }

  int fd() const { return fd_; }
  explicit operator bool() const { return fd_ >= 0; }
  int release() { return std::exchange(fd_, -1); }
  void close() noexcept;

 private:
  int fd_ = -1;
};

struct Pipe {
  File read_end, write_end;
};
Pipe make_pipe();

inline constexpr std::size_t no_limit = std::numeric_limits<std::size_t>::max();

/// Reads to the end, or until `limit` bytes have come. `name` is for the error message.
std::string read_all(int fd, std::size_t limit = no_limit, std::string_view name = {});
void write_all(int fd, std::string_view bytes, std::string_view name = {});

std::string read_file(const std::string& path, std::size_t limit = no_limit);
void write_file(const std::string& path, std::string_view bytes, mode_t mode = 0666);

}  // namespace roost::os

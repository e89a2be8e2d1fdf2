#pragma once

#include <cstdint>
#include <functional>
#include <string>

#include "os/file.h"
#include "os/identity.h"

namespace roost::transfer {

/// Never waits, as opening a named pipe would. What is not a regular file is good only for fstat(2).
/// Returns no file if there is none, and throws for any other failure.
os::File open_gently(const std::string& path);

/// For an administrator, whom a link of the owner's must not lead to anybody else's file.
os::File open_if_owned(const std::string& path, const os::Account& owner);

struct Piece {
  /// What is missing reads as empty. So does a device or a pipe, whose bytes are someone else's.
  bool is_there = false;
  std::uint64_t size = 0;  // Of the whole file.
  std::string bytes;
};

/// Reads a file that a job is writing. It opens it each time, which also makes NFS look past its cache. Once
/// the file has been removed, as at the end of a run, it goes on with the one that it had.
class Window {
 public:
  using Opener = std::function<os::File(const std::string&)>;
  explicit Window(std::string path, Opener open = open_gently)
      : path_{std::move(path)}, open_{std::move(open)} {}

  Piece read(std::uint64_t offset, std::uint64_t length);

 private:
  std::string path_;
  Opener open_;
  os::File file_;
};

}  // namespace roost::transfer

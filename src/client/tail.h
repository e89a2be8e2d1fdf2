#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <utility>

#include "client/output_access.h"
#include "transfer/window.h"

namespace roost::client {

/// Gives up to `length` bytes of a file, or nothing if it is out of reach for now.
using Source = std::function<std::optional<transfer::Piece>(std::uint64_t offset, std::uint64_t length)>;

/// A file on this machine. The very file that we print to reads as missing, since it would have no end.
Source local_file(std::string path, OutputAccess access = {});

/// Reads a file that a job is writing, which may also appear late, be cut short or be replaced.
class Tail {
 public:
  explicit Tail(Source source) : source_{std::move(source)} {}

  /// These pass over all but the end of what the file holds, as soon as it is within reach.
  void skip_to_last_lines(std::uint64_t count);
  void skip_to_last_bytes(std::uint64_t count);

  /// The next piece, or nothing if there is no more for now. A file that was written anew is read from its
  /// start.
  std::string read();

 private:
  bool skip();

  Source source_;
  /// Gives the offset to begin at, for a file of some size.
  std::function<std::optional<std::uint64_t>(const Source&, std::uint64_t size)> find_start_;
  std::uint64_t offset_ = 0;
  /// The last bytes that were read. While they are still in their place, it is the same file.
  std::string landmark_;
};

}  // namespace roost::client

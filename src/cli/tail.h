#pragma once

#include <cstdint>
#include <string>
#include <utility>

#include "client/output_access.h"

namespace roost::cli {

/// Reads a file that a job is writing, which may also appear late, be cut short or be replaced.
class Tail {
 public:
  explicit Tail(std::string path, client::OutputAccess access = {})
      : path_{std::move(path)}, access_{std::move(access)} {}

  /// Passes over all but the last lines of what the file holds now.
  void skip_to_last(std::uint64_t lines);

  /// The next piece, or nothing if there is no more for now. A file that was written anew is read from its
  /// start.
  std::string read();

 private:
  std::string path_;
  client::OutputAccess access_;
  std::uint64_t offset_ = 0;
  /// The last bytes that were read. While they are still in their place, it is the same file.
  std::string landmark_;
};

}  // namespace roost::cli

#pragma once

#include <cstddef>
#include <string>

#include "client/output_access.h"
#include "os/file.h"

namespace roost::condor {

/// A file that another process appends to. If it is emptied or replaced, reading starts over.
class GrowingFile {
 public:
  /// Throws std::runtime_error unless it is a regular file that can be read.
  explicit GrowingFile(std::string path, client::OutputAccess access = {});

  const std::string& path() const { return path_; }

  /// Skips all but the last `size` bytes of what is there now.
  void skip_to_last(std::size_t size);

  /// The next bytes, or none for now.
  std::string read();

 private:
  bool start_over_if_changed();

  std::string path_;
  client::OutputAccess access_;
  os::File file_;
};

}  // namespace roost::condor

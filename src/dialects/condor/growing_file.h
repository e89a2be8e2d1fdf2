#pragma once

#include <string>

#include "os/file.h"

namespace roost::condor {

/// A file that another process appends to. If it is emptied or replaced, reading starts over.
class GrowingFile {
 public:
  /// Throws std::runtime_error unless it is a regular file that can be read.
  explicit GrowingFile(std::string path);

  const std::string& path() const { return path_; }

  /// The next bytes, or none for now.
  std::string read();

 private:
  bool start_over_if_changed();

  std::string path_;
  os::File file_;
};

}  // namespace roost::condor

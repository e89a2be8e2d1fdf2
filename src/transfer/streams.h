#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>

#include "os/file.h"

// The submit host's side of an output stream that a run writes on its own node.
namespace roost::transfer {

/// Makes or empties the file, as the program's start would have. Returns its length.
std::uint64_t open_stream(const std::string& path, bool keeps_earlier_output);

/// It is added to its file, since earlier runs and other jobs may have written there. It waits in one without
/// a name until all of it has come.
class ArrivingStream {
 public:
  /// `base` is the file's length when the run began.
  ArrivingStream(std::string path, std::uint64_t base);

  void add(std::string_view bytes);

  /// Returns once it is on disk. If another call may have done so, it adds only what is not there. That is
  /// asked once no other is at it.
  void append(const std::function<bool()>& may_be_there) const;

 private:
  std::uint64_t length_in_common(std::uint64_t offset) const;
  std::uint64_t length_there(std::uint64_t home_size) const;

  std::string path_;
  std::uint64_t base_, size_ = 0;
  os::File held_;
};

}  // namespace roost::transfer

#pragma once

#include <sys/types.h>

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "os/file.h"

namespace roost::top {

/// A roost command that runs behind the screen. So a key has the rights and the words of the command, and a
/// file or a daemon that hangs holds up another process.
class Errand {
 public:
  enum class Kind : std::uint8_t {
    /// Is killed once nobody looks.
    view,
    /// Is seen through, even if we quit.
    change,
  };

  /// `words` follow "roost".
  Errand(std::vector<std::string> words, Kind kind);
  Errand(const Errand&) = delete;
  ~Errand();

  /// Becomes readable when there is news. -1 after the end.
  int descriptor() const { return output_.fd(); }
  /// A piece of its output and errors. Never waits.
  std::string read();
  /// Once it has ended, and all has been read.
  std::optional<bool> has_succeeded() const { return has_succeeded_; }

 private:
  Kind kind_;
  pid_t process_ = 0;
  os::File output_;
  std::optional<bool> has_succeeded_;
};

}  // namespace roost::top

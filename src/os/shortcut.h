#pragma once

#include <string>
#include <string_view>

namespace roost::os {

/// A short second name for a folder, for as long as this lives. A socket's path has 107 bytes at most, so
/// programs that make theirs in TMPDIR fail where that is long.
class Shortcut {
 public:
  static constexpr std::string_view prefix = "/tmp/roost-tmp-";

  explicit Shortcut(const std::string& folder);
  Shortcut(const Shortcut&) = delete;
  ~Shortcut();

  /// Empty if it could not be made.
  const std::string& path() const { return path_; }

 private:
  std::string path_;
};

}  // namespace roost::os

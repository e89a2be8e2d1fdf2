#pragma once

#include <sys/types.h>

#include <string>

namespace roost::store {

/// A file that keeps a little of the disk for when the rest is full.
class Ballast {
 public:
  explicit Ballast(const std::string& store_path) : path_{store_path + "-ballast"} {}

  /// Takes what it lacks, as far as the disk allows. Returns whether there is room for some commits besides.
  bool refill() const;
  bool is_empty() const { return size() == 0; }
  bool exists() const;
  void remove() const;
  /// Gives the disk that many bytes, or all that are left. Returns false if there were none.
  bool shed(off_t bytes) const;

 private:
  off_t size() const;

  std::string path_;
};

}  // namespace roost::store

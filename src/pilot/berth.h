#pragma once

#include <cstdint>
#include <string>

#include "os/file.h"

namespace roost::pilot {

/// A private folder on the machine that the cluster has lent us, from which programs can be run. It goes with
/// this object, or, after a SIGKILL, when the same user next makes one there.
class Berth {
 public:
  /// Takes the first of the cluster's scratch folders and the system's that will do. Throws, with what is
  /// wrong with each, if none will.
  explicit Berth(std::uint64_t least_bytes);
  Berth(const Berth&) = delete;
  Berth& operator=(const Berth&) = delete;
  ~Berth();

  const std::string& path() const { return path_; }

 private:
  void make_in(const std::string& place, std::uint64_t least_bytes);

  std::string path_;
  os::File lock_;
};

}  // namespace roost::pilot

#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <system_error>
#include <vector>

#include "transfer/copy.h"

namespace roost::transfer {

/// Puts files in place so that each appears whole or not at all, even across a power cut: they are copied
/// under hidden names, synced together, and then renamed. One failure does not keep the rest from arriving.
class Delivery {
 public:
  Delivery() = default;
  Delivery(const Delivery&) = delete;
  Delivery& operator=(const Delivery&) = delete;
  ~Delivery();

  /// Makes missing folders. A file is written through a link at its destination, as a program would write it.
  void add(const Item& item, const Fill& fill, const std::string& destination);
  /// For one that cannot even be tried.
  void add_failure(const std::system_error& error) { failures_.push_back(error); }

  /// Returns the bytes delivered once they are on disk, or throws the first failure.
  std::uint64_t finish();

 private:
  void prepare(const Item& item, const Fill& fill, const std::string& destination);
  void make_folder(const std::string& path, mode_t mode);

  std::map<std::string, std::string> hidden_;  // By destination.
  std::string hidden_stem_ = unique_name();
  std::vector<std::string> unsynced_;
  std::set<std::string> changed_folders_;
  std::vector<std::system_error> failures_;
  std::uint64_t bytes_ = 0;
};

}  // namespace roost::transfer

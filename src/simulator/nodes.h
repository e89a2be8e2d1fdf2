#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "config/settings.h"
#include "text/strings.h"

namespace roost::simulator {

struct Machine {
  std::string name;
  std::int64_t cpus = 1, gpus = 0;
  /// What is not stated is never short.
  std::optional<std::int64_t> memory_mib, disk_kib;
  /// The pool's own.
  std::vector<config::Resource> resources;
  /// Each becomes an attribute that is true.
  std::vector<std::string> features;
  /// Not described by the user, who then expects the settings to change it.
  bool is_real = false;
};

/// Reads lines such as `gpu[1-4] cpus=4 memory=64G gpus=2`, and those of Torque's nodes file.
class MachineList {
 public:
  /// Throws std::invalid_argument.
  void add_line(std::string_view line);
  void add_file(const std::string& path);

  const std::vector<Machine>& machines() const { return machines_; }

 private:
  std::vector<Machine> machines_;
  std::set<std::string, text::LessIgnoringCase> names_;
};

}  // namespace roost::simulator

#pragma once

#include <sys/types.h>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "launch/launch.pb.h"

namespace roost::keeper {

/// A folder of the cgroup v2 file system.
class Cgroup {
 public:
  explicit Cgroup(std::string path) : path_{std::move(path)} {}
  const std::string& path() const { return path_; }

  /// Makes it if it is missing.
  Cgroup child(std::string_view name) const;
  bool has(std::string_view file) const;
  std::string read(std::string_view file) const;
  void write(std::string_view file, std::string_view value) const;

  /// As fork(), but the child starts in here.
  pid_t fork_inside() const;
  /// Does not wait. Kernels before 5.14 cannot do it at one stroke, and then it may need repeating.
  void kill() const;
  /// Returns false while any process is left.
  bool remove() const;

 private:
  std::string path_;
};

/// From a file of `key value` lines. 0 if it has no such line.
std::int64_t value_in(std::string_view lines, std::string_view key);

/// The subtree that was delegated to us:
///
///     supervisors/    those, with whatever else was in the subtree: only a leaf may hold processes
///     runs/           bounds all jobs together, which is what protects the machine
///     runs/run_N/
class CgroupTree {
 public:
  /// Sets it up. If that fails, or there is no name, enforcement() says why. The name is a path, which may
  /// be relative to /sys/fs/cgroup.
  explicit CgroupTree(const std::string& name);

  const launch::Enforcement& enforcement() const { return enforcement_; }
  bool controls(std::string_view controller) const;
  /// Whether it is as we set it up, and not gone with its unit.
  bool is_intact() const;

  pid_t fork_supervisor() const;
  /// Nothing if there is no tree.
  std::optional<Cgroup> place_of(std::uint64_t run) const;
  /// Makes that cgroup, with the limits that we can hold. It throws rather than leave one of those out.
  std::optional<Cgroup> confine(std::uint64_t run, const launch::Confinement& limits) const;

 private:
  void set_up(const Cgroup& top);
  void try_device_filter(const Cgroup& runs);

  launch::Enforcement enforcement_;
  std::optional<Cgroup> supervisors_, runs_;
};

}  // namespace roost::keeper

#pragma once

#include <sched.h>
#include <sys/types.h>

#include <chrono>
#include <optional>

#include "keeper/census_cache.h"
#include "keeper/disk_gauge.h"
#include "keeper/family.h"
#include "keeper/host.h"
#include "keeper/memory_gauge.h"

namespace roost::keeper {

/// Holds a run's program to its confinement, and measures what it uses. The kernel does that where there is a
/// cgroup with the controller for it, and polling does the rest.
class Warden {
 public:
  using Overrun = launch::RunState::Interruption;

  Warden(const launch::Launch& launch, const Host& host, const std::optional<Owner>& owner);
  Warden(const Warden&) = delete;
  Warden& operator=(const Warden&) = delete;
  ~Warden();

  /// Whether the program's process can start in our memory, which is quicker. If not, `fork` starts it.
  bool can_share_memory() const { return !cgroup_ && !owner_; }
  pid_t fork() const;
  /// For that process to call first. It gives up root, if there is an owner.
  void enter() const noexcept;

  /// The longest that `inspect` may be put off.
  std::chrono::milliseconds patience() const;
  /// Both bring the usage up to date, and return the limit that the program has passed, or NONE. The second
  /// is for when its last process has gone. Unless it `is_thorough`, only what has a limit is measured.
  Overrun inspect(const Family& family, launch::Usage& usage, bool is_thorough);
  Overrun conclude(const Family& family, launch::Usage& usage) const;

  /// Returns false if it has no means to.
  bool freeze(bool is_frozen) const;
  void kill() const;
  pid_t helper() const { return disk_.walker(); }

 private:
  bool polls(std::string_view controller) const { return !host_.cgroups.controls(controller); }
  Overrun inspect_processes(const Family& family, launch::Usage& usage, bool is_thorough);
  bool is_past_its_share(const Family::Census& census) const;
  Overrun poll_memory(const Family::Census& census, launch::Usage& usage);
  void pin_again(const Family::Census& census, bool is_thorough) const;
  void read_cgroup_cpu(launch::Usage& usage) const;
  void note_rates(launch::Usage& usage);
  /// Returns the page cache that is charged to the cgroup, in KiB.
  std::int64_t read_cgroup_memory(launch::Usage& usage) const;

  const launch::Launch& launch_;
  const launch::Confinement& limits_;
  const Host& host_;
  const std::optional<Owner>& owner_;
  std::optional<Cgroup> cgroup_;
  std::optional<cpu_set_t> cpus_;
  CensusCache censuses_;
  MemoryGauge memory_;
  DiskGauge disk_;
  bool has_passed_its_share_ = false;
  /// When the rates were last worked out, and from what.
  std::chrono::steady_clock::time_point rated_at_ = std::chrono::steady_clock::now();
  std::int64_t rated_cpu_ms_ = 0, rated_read_ = 0, rated_written_ = 0;
};

}  // namespace roost::keeper

#include "hardware/hardware.h"

#include <hwloc.h>
#include <sys/statvfs.h>

#include <algorithm>
#include <cstdlib>
#include <memory>

#include <fmt/core.h>

#include "os/error.h"
#include "os/file.h"
#include "os/tree.h"
#include "text/strings.h"

namespace roost::hardware {

std::vector<Core> detect_cores() {
  ::setenv("HWLOC_HIDE_ERRORS", "2", 0);  // Without sysfs, as in some containers, it finds another way.
  hwloc_topology_t topology = nullptr;
  os::check(hwloc_topology_init(&topology), "read the machine's topology");
  const std::unique_ptr<hwloc_topology, void (*)(hwloc_topology_t)> owner{topology, hwloc_topology_destroy};
  os::check(hwloc_topology_load(topology), "read the machine's topology");
  // Where the kernel shows no cores, each thread counts as one.
  const int depth = hwloc_get_type_or_below_depth(topology, HWLOC_OBJ_CORE);
  std::vector<Core> cores;
  for (hwloc_obj_t found = hwloc_get_obj_by_depth(topology, depth, 0); found != nullptr;
       found = found->next_cousin) {
    Core& core = cores.emplace_back();
    core.numa_node = std::max(hwloc_bitmap_first(found->nodeset), 0);
    for (int cpu = hwloc_bitmap_first(found->cpuset); cpu >= 0; cpu = hwloc_bitmap_next(found->cpuset, cpu))
      core.cpus.push_back(cpu);
  }
  return cores;
}

std::int64_t free_disk_kib(const std::string& folder) {
  struct statvfs status{};
  os::check(::statvfs(folder.c_str(), &status), "statvfs", folder);
  return static_cast<std::int64_t>(status.f_bavail * status.f_frsize >> 10);
}

bool is_disk_full(const std::string& folder) {
  constexpr std::uint64_t least_bytes = 1 << 20, least_files = 16;
  struct statvfs status{};
  if (::statvfs(folder.c_str(), &status) != 0) return false;
  return status.f_bavail * status.f_frsize < least_bytes ||
         (status.f_files > 0 && status.f_favail < least_files);
}

std::vector<Gpu> detect_gpus(const std::string& folder) {
  std::vector<std::string> addresses = os::list_folder(folder);
  std::ranges::sort(addresses);
  std::vector<Gpu> gpus;
  for (const std::string& address : addresses) {
    const std::string information = os::read_file(fmt::format("{}/{}/information", folder, address));
    Gpu gpu;
    for (const std::string_view line : text::split(information, "\n")) {
      const std::string_view value = text::trim(line.substr(line.find(':') + 1));
      if (line.starts_with("GPU UUID:")) gpu.uuid = value;
      if (line.starts_with("Model:")) gpu.model = value;
      if (line.starts_with("Device Minor:")) gpu.minor = text::to_number<std::uint32_t>(value).value_or(0);
    }
    // The driver shows question marks for a card that it has not initialised.
    if (!gpu.uuid.empty() && gpu.uuid.find('?') == std::string::npos) gpus.push_back(std::move(gpu));
  }
  return gpus;
}

}  // namespace roost::hardware

#include "hardware/hardware.h"

#include <hwloc.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include <algorithm>
#include <memory>

#include <fmt/core.h>

#include "os/error.h"
#include "os/file.h"
#include "os/tree.h"
#include "text/strings.h"

namespace roost::hardware {

Processors detect_processors() {
  hwloc_topology_t topology = nullptr;
  os::check(hwloc_topology_init(&topology), "read the machine's topology");
  const std::unique_ptr<hwloc_topology, void (*)(hwloc_topology_t)> owner{topology, hwloc_topology_destroy};
  os::check(hwloc_topology_load(topology), "read the machine's topology");
  // Where the kernel shows no cores, each thread counts as one.
  return {
      .cores = hwloc_get_nbobjs_by_depth(topology, hwloc_get_type_or_below_depth(topology, HWLOC_OBJ_CORE)),
      .threads = hwloc_get_nbobjs_by_type(topology, HWLOC_OBJ_PU)};
}

std::int64_t detect_memory_mib() {
  return std::int64_t{::sysconf(_SC_PHYS_PAGES)} * ::sysconf(_SC_PAGESIZE) >> 20;
}

std::int64_t free_disk_kib(const std::string& folder) {
  struct statvfs status{};
  os::check(::statvfs(folder.c_str(), &status), "statvfs", folder);
  return static_cast<std::int64_t>(status.f_bavail * status.f_frsize >> 10);
}

std::vector<std::string> detect_gpus(const std::string& folder) {
  constexpr std::string_view label = "GPU UUID:";
  std::vector<std::string> addresses = os::list_folder(folder);
  std::ranges::sort(addresses);
  std::vector<std::string> uuids;
  for (const std::string& address : addresses) {
    const std::string information = os::read_file(fmt::format("{}/{}/information", folder, address));
    for (const std::string_view line : text::split(information, "\n")) {
      // The driver shows question marks for a card that it has not initialised.
      if (line.starts_with(label) && line.find('?') == std::string_view::npos) {
        uuids.emplace_back(text::trim(line.substr(label.size())));
      }
    }
  }
  return uuids;
}

}  // namespace roost::hardware

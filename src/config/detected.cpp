#include "config/detected.h"

#include <unistd.h>

#include <filesystem>
#include <set>
#include <string>

#include "os/file.h"
#include "os/memory.h"

namespace roost::config {

Detected detect_from_sysfs() {
  // The threads of a core all give the same list. A processor that is offline gives none.
  std::set<std::string> cores;
  std::error_code ignored;
  for (const auto& processor : std::filesystem::directory_iterator{"/sys/devices/system/cpu", ignored}) {
    const std::string siblings = processor.path() / "topology/thread_siblings_list";
    if (::access(siblings.c_str(), R_OK) == 0) cores.insert(os::read_file(siblings));
  }
  const std::int64_t threads = ::sysconf(_SC_NPROCESSORS_ONLN);
  return {.cores = cores.empty() ? threads : std::ssize(cores),
          .threads = threads,
          .memory_mib = os::total_memory_mib()};
}

}  // namespace roost::config

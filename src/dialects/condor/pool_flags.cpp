#include "dialects/condor/pool_flags.h"

#include <fmt/core.h>

#include "os/identity.h"
#include "text/printable.h"
#include "text/strings.h"

namespace roost::condor {

bool names_host(std::string_view name, std::string_view host) {
  const auto bare = [](std::string_view full) { return full.substr(0, full.find('.')); };
  return text::equal_ignoring_case(name, host) || text::equal_ignoring_case(name, bare(host)) ||
         text::equal_ignoring_case(bare(name), host);
}

void require_local_pool(const CommandLine& line, std::initializer_list<std::string_view> flags) {
  for (const std::string_view flag : flags) {
    for (const std::string_view address : line.values(flag)) {
      std::string_view name = address.substr(address.rfind('@') + 1);
      name = name.substr(0, name.find(':'));
      if (name == "localhost" || name == "127.0.0.1" || names_host(name, os::host_name())) continue;
      throw UsageError{fmt::format("-{} {}: roost reaches only the pool on this machine, {}", flag,
                                   text::printable(address), os::host_name())};
    }
  }
}

}  // namespace roost::condor

#include "link/footprint.h"

#include <link.h>
#include <malloc.h>
#include <sys/mman.h>
#include <unistd.h>

#include <span>

namespace roost::link {
namespace {

/// Starting and shaking hands touch ten MiB of gRPC's and OpenSSL's code, of which beats need little. The
/// pages stay in the kernel's cache, from where they come back on demand, but are no longer this process's.
int unmap_code(dl_phdr_info* object, std::size_t /*size*/, void* /*data*/) {
  const auto page = static_cast<std::uintptr_t>(::sysconf(_SC_PAGESIZE));
  for (const auto& segment : std::span{object->dlpi_phdr, object->dlpi_phnum}) {
    if (segment.p_type != PT_LOAD || (segment.p_flags & PF_W) != 0) continue;
    const std::uintptr_t start = object->dlpi_addr + segment.p_vaddr;
    const std::uintptr_t first = (start + page - 1) / page * page,
                         end = (start + segment.p_memsz) / page * page;
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    if (first < end) ::madvise(reinterpret_cast<void*>(first), end - first, MADV_DONTNEED);
  }
  return 0;
}

void shrink() {
  // malloc would keep what a transfer had in flight.
  ::malloc_trim(0);
  ::dl_iterate_phdr(unmap_code, nullptr);
}

}  // namespace

void shrink_when_quiet(Loop& loop) {
  static auto* const timer = new Timer{loop, shrink};
  timer->set(current_time() + std::chrono::seconds{1});
}

}  // namespace roost::link

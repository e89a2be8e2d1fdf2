#include "controller/quota.h"

#include <fmt/core.h>

#include "controller/refusal.h"
#include "text/printable.h"

namespace roost::controller {

void require_room(const std::string& owner, const Load& present, const Load& added, std::uint64_t most_jobs,
                  const Bounds& bounds) {
  const auto refuse = [&](const std::string& limit, std::string_view or_else) {
    throw Refusal{fmt::format("{} would have more than {} in the queue, which is the limit for one user{}",
                              text::printable(owner), limit, or_else)};
  };
  if (added.jobs > 0 && most_jobs > 0 && present.jobs + added.jobs > most_jobs) {
    refuse(
        fmt::format("{} jobs", most_jobs),
        fmt::format(" (MAX_JOBS_PER_OWNER), and has {} now. Let some finish, or cancel some.", present.jobs));
  }
  if (added.sets > 0 && present.sets + added.sets > bounds.sets)
    refuse(fmt::format("{} sets", bounds.sets), ". Let some finish, or put many jobs in one set.");
  if (added.bytes > 0 && present.bytes + added.bytes > bounds.bytes)
    refuse(fmt::format("{} MiB of submissions and edits", bounds.bytes >> 20),
           ". Let some finish, or cancel some.");
}

}  // namespace roost::controller

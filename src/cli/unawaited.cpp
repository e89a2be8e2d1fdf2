#include "cli/unawaited.h"

#include <fcntl.h>
#include <unistd.h>

#include <cstdint>
#include <stdexcept>
#include <tuple>

#include "cli/own_files.h"
#include "os/file.h"

namespace roost::cli {
namespace {

constexpr std::uint32_t furthest_back = 10'000;

/// A set that has been waited for has its time of submission in the file, at a place given by its id. So
/// waiters need no lock, and the marks of a pool that was purged mean nothing to the next.
using Mark = std::int64_t;
constexpr const char* mark_file = "/awaited-sets";

off_t place_of(const protocol::SetInfo& set) { return static_cast<off_t>(set.id() * sizeof(Mark)); }

bool is_marked(const os::File& marks, const protocol::SetInfo& set) {
  Mark mark = 0;
  return ::pread(marks.fd(), &mark, sizeof mark, place_of(set)) > 0 && mark == set.submitted_at();
}

}  // namespace

Selection unawaited_sets(client::Pool& pool) {
  Selection selection;
  const auto add = [&](const protocol::SetInfo& set) {
    // A DAG answers for its nodes, of which some may fail and be tried again.
    if (set.parent() == 0 && !selection.sets().contains(set.id())) selection.add(set);
  };
  const protocol::Sets queued = pool.queued_sets(pool.caller().name);
  for (const protocol::SetInfo& set : queued.sets()) add(set);

  const protocol::Sets finished = finished_sets(pool, pool.caller().name, furthest_back);
  const os::File marks{
      ::open((own_folder(pool.home()) + mark_file).c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC)};
  for (const protocol::SetInfo& set : finished.sets()) {
    if (!is_marked(marks, set)) add(set);
  }
  const Selection latest = Selection::latest(pool);
  for (const auto& [id, set] : latest.sets()) add(set);
  return selection;
}

void mark_awaited(const Home& home, const Selection& selection) try {
  if (selection.empty()) return;
  const os::File marks{make_own_folder(home) + mark_file, O_WRONLY | O_CREAT};
  for (const auto& [id, first, end] : selection.ranges()) {
    const protocol::SetInfo& set = selection.sets().at(id);
    const Mark mark = set.submitted_at();
    if (first == 0 && end >= set.job_count())
      std::ignore = ::pwrite(marks.fd(), &mark, sizeof mark, place_of(set));
  }
} catch (const std::runtime_error&) {
  return;  // At worst a set is reported twice, which is no reason to change an exit status.
}

}  // namespace roost::cli

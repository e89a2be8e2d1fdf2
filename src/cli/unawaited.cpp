#include "cli/unawaited.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <system_error>

#include "os/file.h"

namespace roost::cli {
namespace {

constexpr SetId furthest_back = 10'000;

/// The byte at a set's id is 1 once it has been waited for, so that waiters need no lock.
std::string mark_file(const Home& home) { return home.state() + "/awaited-sets"; }

std::string read_marks(const Home& home, SetId first, SetId count) try {
  const os::File file{mark_file(home), O_RDONLY};
  ::lseek(file.fd(), first, SEEK_SET);
  return os::read_all(file.fd(), count);
} catch (const std::system_error&) {
  return {};
}

}  // namespace

Selection unawaited_sets(client::Pool& pool) {
  Selection selection;
  const auto add = [&](const protocol::Sets& sets) {
    for (const protocol::SetInfo& set : sets.sets()) {
      if (!selection.sets().contains(set.id())) selection.add(set);
    }
  };
  add(pool.list_sets({}));

  const SetId latest = pool.describe().next_set() - 1;
  const SetId first = latest - std::min(latest, furthest_back) + 1;
  const std::string marks = read_marks(pool.home(), first, furthest_back);
  protocol::ListSets recent;
  for (SetId set = first; set < latest; ++set) {
    if (set - first >= marks.size() || marks[set - first] == 0) recent.add_ids(set);
  }
  recent.add_ids(latest);
  add(pool.list_sets(recent));
  return selection;
}

void mark_awaited(const Home& home, SetId set) try {
  const os::File file{mark_file(home), O_WRONLY | O_CREAT};
  ::lseek(file.fd(), set, SEEK_SET);
  os::write_all(file.fd(), "\1");
} catch (const std::system_error&) {
  return;  // At worst the set is reported twice, which is no reason to change an exit status.
}

}  // namespace roost::cli

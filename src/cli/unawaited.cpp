#include "cli/unawaited.h"

#include <algorithm>
#include <system_error>

#include "os/file.h"
#include "text/strings.h"

namespace roost::cli {
namespace {

constexpr SetId furthest_back = 10'000;

std::string mark_file(const Home& home) { return home.state() + "/awaited"; }

SetId last_awaited(const Home& home) try {
  return text::to_number<SetId>(os::read_file(mark_file(home))).value_or(0);
} catch (const std::system_error&) {
  return 0;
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
  const SetId count =
      std::clamp<SetId>(latest - std::min(latest, last_awaited(pool.home())), 1, furthest_back);
  protocol::ListSets recent;
  for (SetId back = 0; back < count; ++back) recent.add_ids(latest - back);
  add(pool.list_sets(recent));
  return selection;
}

void mark_awaited(const Home& home, SetId set) try {
  if (set > last_awaited(home)) os::write_file(mark_file(home), std::to_string(set));
} catch (const std::system_error&) {
  return;  // At worst the set is reported twice, which is no reason to change an exit status.
}

}  // namespace roost::cli

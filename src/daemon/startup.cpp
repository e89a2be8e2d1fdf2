#include "daemon/startup.h"

#include <algorithm>
#include <filesystem>
#include <stdexcept>

#include <fmt/core.h>

#include "daemon/daemon.h"
#include "protocol/phases.h"
#include "store/backup.h"

namespace roost::daemon {
namespace {

/// A host may be renamed, as containers often are. But a personal pool's home may be on several machines, and
/// runs that were under way on another may still be, out of our sight.
void refuse_other_host(store::Store& store, const Home& home, const std::string& host) {
  const std::string earlier = store.host();
  const auto is_live = [](const protocol::Stretch& jobs) { return protocol::has_live_run(jobs.record()); };
  if (earlier == host || std::ranges::none_of(store.recover().queue, is_live)) return;
  throw std::runtime_error{
      fmt::format("the pool in '{0}' has jobs running on {1}, and this is {2}. Use it there. If "
                  "they are no longer running, `roostd --take-over {0} &` moves it here.",
                  home.path(), earlier, host)};
}

Sequel serve_from(store::Store& store, Tenure& tenure, Premises premises, StartupOptions options) {
  const Home& home = tenure.home();
  const std::string warnings = premises.configured.warnings, host = premises.configured.node.name();
  if (!options.take_over && !home.is_shared()) refuse_other_host(store, home, host);

  Loop loop;
  std::optional<Daemon> daemon;
  std::optional<Reins> reins;
  const auto on_ready = [&] {
    reins->watch_socket();
    tenure.announce(warnings);
  };
  daemon.emplace(Daemon::Parts{loop, home, store, take_stock(store, host), std::move(premises.configured),
                               std::move(premises.watcher), std::move(premises.roster), tenure.journal(),
                               on_ready});
  reins.emplace(loop, home,
                Reins::Callbacks{.stop = [&](bool for_good) { daemon->stop(for_good); },
                                 .reconfigure = [&] { daemon->reconfigure(); }});
  loop.run();
  return reins->have_stopped_it() ? Sequel::exit : Sequel::start_anew;
}

Sequel serve_from_store(Tenure& tenure, Premises premises, StartupOptions options) {
  const Home& home = tenure.home();
  std::optional<store::Store> store{std::in_place, home.store()};
  const Sequel sequel = serve_from(*store, tenure, std::move(premises), options);
  // If this machine ever leaves the pool that it has followed, it starts afresh.
  if (home.is_member() && store->departure()) {
    store.reset();
    store::set_aside(home.store(), ".old");
  }
  return sequel;
}

/// An empty pool would end the running jobs and give their numbers out again, so that is for a person to
/// choose.
store::Damaged standstill(std::string_view what, const std::string& aside) {
  return store::Damaged{fmt::format(
      "{}, and is kept as '{}'. Running jobs carry on, and no others start.\n"
      "`roost restore FILE` takes up a backup. To start with an empty queue instead, which ends the running "
      "jobs, move the `queue.db.damaged*` files out of that folder.",
      what, aside)};
}

}  // namespace

Sequel serve_as_controller(Tenure& tenure, Premises premises, StartupOptions options) {
  const std::string path = tenure.home().store();
  if (tenure.home().has_store() && !std::filesystem::exists(path))
    throw standstill("the store is damaged", path + Home::damaged_suffix);
  try {
    return serve_from_store(tenure, std::move(premises), options);
  } catch (const store::Damaged& damage) {
    throw standstill(damage.what(), store::set_aside(path, Home::damaged_suffix));
  }
}

}  // namespace roost::daemon

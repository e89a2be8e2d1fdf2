#include "daemon/startup.h"

#include <algorithm>
#include <stdexcept>

#include <fmt/core.h>

#include "daemon/daemon.h"
#include "daemon/joining.h"
#include "protocol/phases.h"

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

}  // namespace

Sequel serve_as_controller(Tenure& tenure, Premises premises, StartupOptions options) {
  const Home& home = tenure.home();
  const std::string warnings = premises.configured.warnings, host = premises.configured.node.name();
  store::Store store{home.store()};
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

}  // namespace roost::daemon

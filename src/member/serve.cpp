#include "member/serve.h"

#include <malloc.h>
#include <unistd.h>

#include <csignal>

#include "daemon/journal.h"
#include "member/agent.h"
#include "member/sweep.h"

namespace roost::member {
namespace {

using daemon::Sequel;

Sequel serve_as_node(daemon::Tenure& tenure, daemon::Premises premises) {
  const std::string warnings = premises.configured.warnings;
  Loop loop;
  Agent agent{loop, tenure, std::move(premises)};
  daemon::Reins reins{
      loop,
      tenure.home(),
      {.stop = [&](bool for_good) { agent.stop(for_good); }, .reconfigure = [&] { agent.reconfigure(); }}};
  reins.watch_socket();
  tenure.announce(warnings);
  ::malloc_trim(0);  // Finding the hardware takes more memory than all that follows.
  loop.run();
  return reins.have_stopped_it() ? Sequel::exit : Sequel::start_anew;
}

}  // namespace

void serve(const Home& home, daemon::StartupOptions options) {
  std::optional<daemon::Tenure> tenure = daemon::Tenure::take(home);
  if (!tenure) return;
  // A role's loop may end with a signal unheard, so another listens throughout.
  Loop throughout;
  bool is_told_to_stop = false;
  throughout.on_signals({SIGTERM, SIGINT, SIGUSR1, SIGHUP},
                        [&](int signal) { is_told_to_stop |= signal != SIGHUP; });
  for (Sequel sequel = Sequel::start_anew; sequel == Sequel::start_anew && !is_told_to_stop;
       throughout.catch_up()) {
    ::unlink(home.pipes_socket().c_str());  // Watchers take it to mean that the home is in a cluster.
    daemon::Premises premises = tenure->survey();
    sweep(*tenure, premises.configured.node);
    sequel = home.is_member() ? serve_as_node(*tenure, std::move(premises))
                              : daemon::serve_as_controller(*tenure, std::move(premises), options);
  }
  daemon::note("stopped");
}

}  // namespace roost::member

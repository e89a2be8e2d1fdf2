#pragma once

#include <functional>
#include <string>

#include "daemon/configured.h"
#include "daemon/lookout.h"
#include "daemon/scratch_watch.h"

namespace roost::daemon {

/// Keeps up with this machine, be it the controller's or a node: its settings, its cards, its free disk and
/// what else runs on it.
class Upkeep {
 public:
  struct Parts {
    Lookout::Parts lookout;
    /// roost.conf has been read again, on request or because the cards have changed.
    std::function<void(Configured)> on_settings;
    /// The node has more disk to offer.
    std::function<void(protocol::Node)> on_growth;
  };
  Upkeep(Parts parts, const Configured& configured);

  Lookout& lookout() { return lookout_; }
  void look_at_scratch() { scratch_.look(); }

  /// Reads the settings again, and forgets cards that have vanished. Returns the warnings, or throws and
  /// changes nothing.
  std::string reconfigure();

 private:
  std::string configure_for(agent::Roster roster);
  void adopt_cards();

  const Home& home_;
  Time up_since_;
  std::function<void(Configured)> on_settings_;
  ScratchWatch scratch_;
  Lookout lookout_;
};

}  // namespace roost::daemon

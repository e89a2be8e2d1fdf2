#include "daemon/upkeep.h"

#include <vector>

#include "daemon/journal.h"

namespace roost::daemon {

Upkeep::Upkeep(Parts parts, const Configured& configured)
    : home_{parts.lookout.home},
      up_since_{from_millis(configured.node.up_since())},
      on_settings_{std::move(parts.on_settings)},
      scratch_{parts.lookout.loop, std::move(parts.on_growth)},
      lookout_{std::move(parts.lookout), [this] { adopt_cards(); }, configured} {
  scratch_.watch(configured);
}

std::string Upkeep::reconfigure() {
  const std::vector<std::string> vanished = lookout_.roster().vanished();
  std::string warnings = configure_for(lookout_.roster().afresh());
  for (const std::string& card : vanished) {
    const std::string sentence = "dropped " + card + ", which had vanished";
    warn(sentence);
    warnings.append("warning: ").append(sentence).append("\n");
  }
  return warnings;
}

void Upkeep::adopt_cards() try {
  note("the machine's cards have changed");
  configure_for(lookout_.roster());
} catch (const std::exception& error) {
  report_failure(error.what());
}

std::string Upkeep::configure_for(agent::Roster roster) {
  Configured fresh = configure(home_, agent::detect(hardware::detect_cores(), roster.cards()), up_since_);
  lookout_.configure(fresh, std::move(roster));
  scratch_.watch(fresh);
  note("read roost.conf again");
  std::string warnings = fresh.warnings;
  if (!warnings.empty()) warn(warnings);
  on_settings_(std::move(fresh));
  return warnings;
}

}  // namespace roost::daemon

#include "daemon/configured.h"

#include "agent/node.h"
#include "layout/layout.h"

namespace roost::daemon {

Configured configure(const Home& home, Time up_since) {
  const config::Detected detected = agent::detect();
  const auto [settings, warnings] = config::load_settings(home.config_file(), detected);
  Configured configured{layout::policy_of(settings),
                        agent::describe_node(settings, detected, home, up_since)};
  for (const macro::Diagnostic& warning : warnings) configured.warnings += macro::render(warning) + '\n';
  return configured;
}

}  // namespace roost::daemon

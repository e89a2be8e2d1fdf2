#include "daemon/configured.h"

#include "agent/node.h"

namespace roost::daemon {

Configured configure(const Home& home, Time up_since) {
  const config::Detected detected = agent::detect();
  const auto [settings, warnings] = config::load_settings(home.config_file(), detected);
  Configured configured{.node = agent::describe_node(settings, detected, home, up_since)};
  configured.policy.set_max_slotless_jobs(settings.max_slotless_jobs);
  configured.policy.set_periodic_interval_ms(Duration{settings.periodic_interval.value_or(std::chrono::seconds{})}.count());
  for (const macro::Diagnostic& warning : warnings) configured.warnings += macro::render(warning) + '\n';
  return configured;
}

}  // namespace roost::daemon

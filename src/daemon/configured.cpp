#include "daemon/configured.h"

#include "agent/node.h"
#include "layout/layout.h"

namespace roost::daemon {
namespace {

std::string render_all(const std::vector<macro::Diagnostic>& warnings) {
  std::string text;
  for (const macro::Diagnostic& warning : warnings) text += macro::render(warning) + '\n';
  return text;
}

}  // namespace

Configured configure(const Home& home, Time up_since) {
  const config::Detected detected = agent::detect();
  const auto [settings, warnings] = config::load_settings(home.config_file(), detected);
  return {layout::policy_of(settings), agent::describe_node(settings, detected, home, up_since),
          render_all(warnings)};
}

std::string check_settings(const Home& home) {
  return render_all(config::load_settings(home.config_file(), agent::detect()).warnings);
}

}  // namespace roost::daemon

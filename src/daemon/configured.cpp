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
  const agent::Machine machine = agent::detect();
  const auto [settings, warnings] = config::load_settings(home.config_file(), machine.detected);
  protocol::Node node = agent::describe_node(settings, machine, home, up_since);
  node.mutable_enforcement()->set_cgroup(
      settings.cgroup);  // The one to ask for, until the keeper has reported.
  return {layout::policy_of(settings), std::move(node), render_all(warnings)};
}

std::string check_settings(const Home& home) {
  return render_all(config::load_settings(home.config_file(), agent::detect().detected).warnings);
}

}  // namespace roost::daemon

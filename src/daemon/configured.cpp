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
  const config::LoadedSettings loaded = config::load_settings(home.config_file(), machine.detected);
  const auto describe = [settings = loaded.settings, machine, home, up_since] {
    protocol::Node node = agent::describe_node(settings, machine, home, up_since);
    node.mutable_enforcement()->set_cgroup(
        settings.cgroup);  // The one to ask for, until the keeper has reported.
    return node;
  };
  Configured configured{layout::policy_of(loaded.settings), describe(), render_all(loaded.warnings)};
  if (loaded.settings.disk_kib) return configured;
  for (const protocol::Resource& resource : configured.node.resources()) {
    if (resource.name() == "Disk") configured.free_disk_kib = resource.amount();
  }
  configured.describe_again = describe;
  return configured;
}

std::string check_settings(const Home& home) {
  return render_all(config::load_settings(home.config_file(), agent::detect().detected).warnings);
}

}  // namespace roost::daemon

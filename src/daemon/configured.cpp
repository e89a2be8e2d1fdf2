#include "daemon/configured.h"

#include <unistd.h>

#include <algorithm>

#include "agent/roster.h"
#include "daemon/watch_link.h"
#include "layout/layout.h"
#include "text/strings.h"

namespace roost::daemon {
namespace {

std::string render_all(const std::vector<macro::Diagnostic>& warnings) {
  std::string text;
  for (const macro::Diagnostic& warning : warnings) text += macro::render(warning) + '\n';
  return text;
}

config::LoadedSettings load(const Home& home, const agent::Machine& machine) {
  const bool is_member = ::access(home.joined().c_str(), F_OK) == 0;
  return config::load_settings(home.config_file(), machine.detected,
                               is_member ? config::Role::member : config::Role::controller);
}

}  // namespace

Configured configure(const Home& home, const agent::Machine& machine, Time up_since) {
  const config::LoadedSettings loaded = load(home, machine);
  const auto describe = [settings = loaded.settings, machine, home, up_since] {
    protocol::Node node = agent::describe_node(settings, machine, home, up_since);
    node.mutable_enforcement()->set_cgroup(
        settings.cgroup);  // The one to ask for, until the keeper has reported.
    return node;
  };
  Configured configured{layout::policy_of(loaded.settings), describe(), loaded.settings.outsiders,
                        render_all(loaded.warnings)};
  configured.declares_cards = std::ranges::any_of(
      loaded.settings.resources,
      [](const config::Resource& each) { return text::equal_ignoring_case(each.name, "GPUs"); });
  configured.listen = loaded.settings.listen;
  if (loaded.settings.disk_kib) return configured;
  for (const protocol::Resource& resource : configured.node.resources()) {
    if (resource.name() == "Disk") configured.free_disk_kib = resource.amount();
  }
  configured.describe_again = describe;
  return configured;
}

std::string check_settings(const Home& home) {
  os::File watcher = start_watcher(home, -1);
  const agent::Machine machine =
      agent::detect(hardware::detect_cores(), agent::Roster{await_inventory(watcher)}.cards());
  return render_all(load(home, machine).warnings);
}

}  // namespace roost::daemon

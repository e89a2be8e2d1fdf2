#include "daemon/configured.h"

#include <algorithm>

#include <fmt/core.h>

#include "agent/roster.h"
#include "daemon/membership.h"
#include "daemon/watch_link.h"
#include "layout/layout.h"
#include "os/identity.h"
#include "text/strings.h"

namespace roost::daemon {
namespace {

std::string render_all(const std::vector<macro::Diagnostic>& warnings) {
  std::string text;
  for (const macro::Diagnostic& warning : warnings) text += macro::render(warning) + '\n';
  return text;
}

config::LoadedSettings load(const Home& home, const agent::Machine& machine) {
  return config::load_settings(home.config_file(), machine.detected,
                               home.is_member() ? config::Role::member : config::Role::controller);
}

/// Its certificate and its runs go by the name that it joined under.
void keep_name(const Home& home, config::Settings& settings, std::string& warnings) {
  const std::string name = load_membership(home).name();
  if (!settings.node_name.empty() && settings.node_name != name) {
    warnings += fmt::format(
        "warning: this node joined as {}, and takes the NODE_NAME {} only when it has left and joins again\n",
        name, settings.node_name);
  }
  settings.node_name = name;
}

}  // namespace

Configured configure(const Home& home, const agent::Machine& machine, Time up_since) {
  config::LoadedSettings loaded = load(home, machine);
  std::string warnings = render_all(loaded.warnings);
  if (home.is_member()) keep_name(home, loaded.settings, warnings);
  const auto describe = [settings = loaded.settings, machine, home, up_since] {
    protocol::Node node = agent::describe_node(settings, machine, home, up_since);
    node.mutable_enforcement()->set_cgroup(
        settings.cgroup);  // The one to ask for, until the keeper has reported.
    return node;
  };
  Configured configured{layout::policy_of(loaded.settings), describe(), loaded.settings.outsiders,
                        std::move(warnings)};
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

std::string read_node_name(const Home& home) {
  return config::load_node_name(home.config_file()).value_or(os::host_name());
}

std::string check_settings(const Home& home) {
  os::File watcher = start_watcher(home, -1);
  const agent::Machine machine =
      agent::detect(hardware::detect_cores(), agent::Roster{await_inventory(watcher)}.cards());
  return render_all(load(home, machine).warnings);
}

}  // namespace roost::daemon

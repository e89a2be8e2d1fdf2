#include <filesystem>
#include <stdexcept>

#include <fmt/core.h>

#include "engines/landing.h"
#include "engines/visit.h"
#include "os/environment.h"
#include "text/strings.h"

namespace roost::engines {
namespace {

using namespace std::chrono_literals;

/// A prefix, or a site's wrapper of a command, may need any variable. So all are kept but those that belong
/// to a terminal or to this pool.
void keep_environment(protocol::Route& route) {
  route.clear_environment();
  for (std::string& entry : os::whole_environment()) {
    const std::string_view name = std::string_view{entry}.substr(0, entry.find('='));
    const bool is_dropped = name.starts_with("ROOST_") || name == "PWD" || name == "DISPLAY" ||
                            name == "WAYLAND_DISPLAY" || name.starts_with("SSH_ASKPASS");
    if (!is_dropped) route.add_environment(std::move(entry));
  }
  std::error_code has_gone;
  route.add_environment(fmt::format("PWD={}", std::filesystem::current_path(has_gone).string()));
}

void try_agent(Depot& depot) {
  depot.stock_agent();
  const Outcome trial = depot.run(fmt::format("./{} --check", depot.agent()));
  if (trial.status == 0) return;
  const std::string why = trial.complaint("roost-pilot --check");
  depot.run(fmt::format("rm -f {}", depot.agent()));
  throw std::runtime_error{fmt::format("roost's agent cannot run on the cluster: {}\n{}", why,
                                       why.ends_with("Permission denied")
                                           ? "Name a folder there from which programs may run with --folder."
                                           : "Unpack the portable tarball for the cluster's processors, and "
                                             "name its bin/roost-pilot with --agent.")};
}

void examine(protocol::OutletCheck& findings) {
  protocol::Outlet& outlet = *findings.mutable_outlet();
  protocol::Route& route = *outlet.mutable_route();
  keep_environment(route);
  if (!route.agent().empty()) route.set_agent(std::filesystem::absolute(route.agent()));
  const std::unique_ptr<Engine> engine = make_engine(outlet);

  Shell shell{route, {.silence = 45s, .in_all = 10min}};
  prepare(shell, *engine, "");
  route.set_commands(find_commands(shell, *engine, route.commands()));
  prepare(shell, *engine, route.commands());
  findings.set_account(shell.run(R"sh(printf %s "$(id -un)@$(uname -n)")sh").output);

  Depot depot{shell, outlet};
  engine->list(shell, {});
  engine->check(shell, depot, findings);
  route.set_folder(Depot::locate(shell, route.folder()));
  try_agent(depot);
}

}  // namespace

protocol::OutletCheck check_outlet(protocol::Outlet outlet) {
  protocol::OutletCheck findings;
  *findings.mutable_outlet() = std::move(outlet);
  try {
    examine(findings);
  } catch (const std::exception& error) {
    findings.set_refusal(error.what());
  }
  return findings;
}

}  // namespace roost::engines

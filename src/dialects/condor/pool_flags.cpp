#include "dialects/condor/pool_flags.h"

#include <algorithm>

#include <fmt/core.h>

#include "client/nodes.h"
#include "client/own_node.h"
#include "model/hosts.h"
#include "os/identity.h"
#include "text/printable.h"
#include "text/strings.h"

namespace roost::condor {
namespace {

/// Of "schedd@head:9618".
std::string_view host_in(std::string_view address) {
  address.remove_prefix(address.rfind('@') + 1);
  return address.substr(0, address.rfind(':'));
}

bool is_this_host(std::string_view name) {
  return name == "localhost" || name == "127.0.0.1" || names_host(name, os::host_name());
}

bool names_node(std::string_view name, const client::NodeStatus& node) {
  return names_host(name, node.node().name()) || names_host(name, node.node().host_name()) ||
         name == node.node().address();
}

/// Any other node would do to reach the one queue, but whoever names it means that node's jobs alone.
bool leads_to_pool(std::string_view name) {
  if (is_this_host(name)) return true;
  const Home home = Home::locate();
  if (!home.is_shared() && !home.has_store() && !home.is_member()) return false;  // It has never run.
  const protocol::PoolInfo pool = client::Pool{home}.describe();
  return names_host(name, host_in(pool.listens_at())) ||
         std::ranges::any_of(pool.nodes(), [&](const client::NodeStatus& node) {
           const bool is_here = node.node().name() == client::name_of_this_node(pool);
           return (is_here || client::is_controller(node)) && names_node(name, node);
         });
}

}  // namespace

bool names_host(std::string_view name, std::string_view host) {
  return !host.empty() && is_same_host(name, host);
}

bool names_this_machine(std::string_view address) {
  const std::string_view name = host_in(address);
  if (is_this_host(name)) return true;
  client::Pool pool;
  if (!pool.is_running()) return false;
  const auto own = client::describe_own_node(pool);
  return names_host(name, own ? own->nodes(0).node().name() : pool.describe().host());
}

void require_local_pool(const CommandLine& line, std::initializer_list<std::string_view> flags) {
  for (const std::string_view flag : flags) {
    for (const std::string_view address : line.values(flag)) {
      if (leads_to_pool(host_in(address))) continue;
      throw UsageError{
          fmt::format("-{} {}: roost reaches only the pool on this machine, {}; name that, or its controller",
                      flag, text::printable(address), os::host_name())};
    }
  }
}

}  // namespace roost::condor

// How a machine stands with the rest of its cluster.
#include <algorithm>
#include <functional>
#include <set>

#include <fmt/core.h>

#include "ads/node_list.h"
#include "ads/slot_ads.h"
#include "cli/checkup.h"
#include "cli/listen_setting.h"
#include "cli/node_table.h"
#include "cli/outlets.h"
#include "client/network.h"
#include "text/printable.h"
#include "text/quantities.h"
#include "text/strings.h"

namespace roost::cli {
namespace {

using enum Check::Verdict;
using client::NodeState;
using client::NodeStatus;

/// A line for each node of which `finding` has something to say, up to a few.
std::string lines_on(const Nodes& nodes, const std::function<std::string(const NodeStatus&)>& finding) {
  constexpr std::size_t most_lines = 8;
  std::string lines;
  std::size_t count = 0;
  for (const NodeStatus* node : nodes) {
    const std::string found = finding(*node);
    if (!found.empty() && ++count <= most_lines)
      lines += '\n' + text::printable(fmt::format("{}: {}", node->node().name(), found));
  }
  return count > most_lines ? fmt::format("{}\nand {} more", lines, count - most_lines) : lines;
}

std::string wanted_address(const Home& home) try {
  return listen_setting(home);
} catch (const std::exception&) {
  return {};  // The check of the settings says why.
}

Check check_listener(const Home& home, const protocol::PoolInfo& pool) {
  const std::string& address = pool.listens_at();
  if (const std::string wanted = wanted_address(home); address.empty() && !wanted.empty()) {
    return {"link", fault,
            fmt::format("LISTEN is {}, but that port is not open, so no node can reach this controller",
                        text::printable(wanted)),
            fmt::format("{}roost reconfigure  # tries again, and says why it fails", sudo_for(home))};
  }
  if (address.empty())
    return {"link", fault, "LISTEN is not set, so no node can reach this controller",
            edit_settings(home, "set LISTEN again")};
  const std::string finding = "this is the controller, and it listens at " + address;
  if (!client::is_loopback(config::parse_address(address))) return {"link", ok, finding};
  return {"link", note, finding + ", which no other machine can reach",
          edit_settings(home, "give LISTEN an address that the nodes can reach")};
}

Check check_others(const protocol::PoolInfo& pool, Nodes nodes) {
  const std::string& here = client::name_of_this_node(pool);
  std::erase_if(nodes, [&](const NodeStatus* node) { return node->node().name() == here; });
  const Time now = client::time_in(pool);
  const std::string finding = fmt::format("{} beside {}, which is the one that is examined here",
                                          text::counted(nodes.size(), "node"), text::printable(here));
  const std::string lines = lines_on(nodes, [&](const NodeStatus& node) { return hindrances_of(node, now); });
  if (lines.empty()) return {"nodes", ok, finding};
  const bool is_unintended = std::ranges::any_of(nodes, [](const NodeStatus* node) {
    const NodeState state = client::state_of(*node);
    return !node->has_drain() && (state == NodeState::away || state == NodeState::set_aside);
  });
  return {"nodes", is_unintended ? fault : note, finding + lines,
          "roost nodes  # and run `roost doctor` on a node that is away or set aside"};
}

Check check_clocks(const Nodes& nodes) {
  const std::string lines = lines_on(nodes, [](const NodeStatus& node) {
    return client::is_in_contact(node) && client::is_skewed(node) ? client::skew_phrase(node) : "";
  });
  if (lines.empty()) return {"clocks", ok, "they agree with the controller's"};
  return {"clocks", note,
          "some differ from the controller's, which roost allows for, but make and NFS do not" + lines,
          "sudo timedatectl set-ntp true  # on those nodes, and on the controller"};
}

Check check_releases(const protocol::PoolInfo& pool, const Nodes& nodes) {
  const std::string lines = lines_on(nodes, [&](const NodeStatus& node) {
    const std::string& version = client::version_of(pool, node);
    return version == pool.version() ? "" : version;
  });
  if (lines.empty()) return {"releases", ok, "all are of " + text::printable(pool.version())};
  return {"releases", note,
          fmt::format("the controller is of {}, and works with the releases next to that{}",
                      text::printable(pool.version()), lines),
          "sudo apt install ./roost_*.deb  # on the older side; running jobs carry on"};
}

Check check_lease(const protocol::Policy& policy) {
  return {"lease", ok,
          fmt::format("a job carries on for {} without contact with the controller",
                      client::format_span(Duration{policy.lease_ms()}))};
}

/// Only the asker's own outlets can be their fault to mend.
Check check_outlets(const protocol::PoolInfo& pool, const Outlets& outlets) {
  Check check{"overflow", ok, text::counted(outlets.size(), "outlet") + " onto other clusters"};
  for (const OutletState& state : outlets) {
    const protocol::Outlet& outlet = *state.outlet;
    if (outlet.owner() != pool.user() && !pool.user_is_administrator()) continue;
    const std::string trouble = trouble_of(state, client::time_in(pool), pool.is_shared());
    check.finding += '\n' + text::printable(trouble.empty() ? summary_of(state, pool.is_shared()) : trouble);
    if (trouble.empty()) continue;
    const bool is_fault = outlet.has_paused_itself() && outlet.owner() == pool.user();
    check.verdict = std::max(check.verdict, is_fault ? fault : note);
    check.fix = fmt::format("roost overflow list {}  # says how its allocations have ended",
                            text::printable_shell_word(outlet.name()));
  }
  return check;
}

/// How a node differs from what its line says, or seems to say.
std::string departure_from(const protocol::ListedNode* line, const protocol::Node& node) {
  const auto amount = [&](std::string_view resource) { return ads::amount_of(node.resources(), resource); };
  if (line == nullptr) return amount("Cpus") > 0 ? "it is not listed, and runs jobs all the same" : "";
  const auto differs = [&](const protocol::Resource& listed) {
    return amount(listed.name()) != listed.amount();
  };
  if ((line->has_cpus() && amount("Cpus") != line->cpus()) || amount("GPUs") < line->gpus() ||
      std::ranges::any_of(line->resources(), differs) ||
      (node.slots_size() > 1 && line->has_gpus() && amount("GPUs") != line->gpus())) {
    return node.slots_size() > 1 ? "it has several slots, so its own roost.conf gives its counts"
                                 : "it has less than its line says";
  }
  if (!line->has_gpus() && amount("GPUs") == 0 &&
      ads::has_property(ads::properties_of(node), ads::gpu_property))
    return "it has the property gpu and no card that jobs could book; `gpus=N` gives it some";
  return {};
}

Check check_nodes_file(const Home& home, const protocol::PoolInfo& pool) {
  const ads::NodeList list{pool.policy()};
  std::set<std::string_view> joined;
  std::string lines = lines_on(own_nodes(pool), [&](const NodeStatus& status) {
    const protocol::ListedNode* line = list.find(status.node().name());
    if (line != nullptr) joined.insert(line->name());
    return departure_from(line, status.node());
  });
  std::vector<std::string> absent;
  for (const protocol::ListedNode& line : pool.policy().listed_nodes()) {
    if (!joined.contains(line.name())) absent.push_back(line.name());
  }
  if (!absent.empty()) lines += fmt::format("\n{}: yet to join", client::list_of_names(absent));
  const std::string finding =
      "NODES_FILE lists " + text::counted(pool.policy().listed_nodes().size(), "node");
  if (lines.empty()) return {"listed", ok, finding};
  return {
      "listed", note, finding + lines,
      fmt::format("{}roost reconfigure  # on the controller, after a change to that file", sudo_for(home))};
}

}  // namespace

Check check_uplink(const Home& home, const protocol::PoolInfo& own) {
  const protocol::PoolInfo::Standing& standing = own.nodes(0).standing();
  const std::string finding =
      fmt::format("this is {} of the pool at {}",
                  standing.may_submit() ? "a submit host" : "an execute-only node", own.listens_at());
  if (standing.is_connected()) return {"link", ok, finding + ", and in contact"};
  // No other reason advises that.
  if (own.trouble().find("`roost leave`") != std::string::npos) {
    return {"link", fault, text::printable(own.trouble()),
            fmt::format("{0}roost invite  # on the controller; then paste its last line here\n"
                        "{0}roost leave  # to stay out",
                        sudo_for(home))};
  }
  return {"link", fault,
          fmt::format("{}, and out of contact{}{}", finding, own.trouble().empty() ? "" : ": ",
                      text::printable(own.trouble())),
          fmt::format("roost doctor  # on the controller; and see that no firewall blocks that port\n"
                      "{}roost join NEW_ADDRESS  # if the controller has moved",
                      sudo_for(home))};
}

std::vector<Check> check_cluster(const Home& home, const protocol::PoolInfo& pool) {
  std::vector<Check> checks;
  const bool is_cluster = has_members(pool);
  const Outlets outlets = outlets_in(pool.overflow());
  if (client::is_on_controller(pool) &&
      (is_cluster || !outlets.empty() || !pool.listens_at().empty() || !wanted_address(home).empty()))
    checks.push_back(check_listener(home, pool));
  if (!pool.policy().listed_nodes().empty()) checks.push_back(check_nodes_file(home, pool));
  if (!outlets.empty()) checks.push_back(check_outlets(pool, outlets));
  if (!is_cluster) return checks;
  const Nodes nodes = own_nodes(pool);
  checks.insert(checks.end(), {check_others(pool, nodes), check_clocks(nodes), check_releases(pool, nodes),
                               check_lease(pool.policy())});
  return checks;
}

}  // namespace roost::cli

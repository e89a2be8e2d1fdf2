#include "cli/node_table.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <set>

#include <fmt/core.h>

#include "cli/balance.h"
#include "cli/outlets.h"
#include "cli/requests.h"
#include "cli/wording.h"
#include "protocol/ranges.h"
#include "text/quantities.h"
#include "text/strings.h"

namespace roost::cli {
namespace {

using client::NodeState;
using client::NodeStatus;
using term::Align;
using term::Need;
using term::Style;

std::string_view role_of(const NodeStatus& node) {
  if (node.node().has_tenancy()) return "overflow";
  return client::is_controller(node) ? "controller" : node.standing().may_submit() ? "submit" : "execute";
}

term::Cell contact_cell(const NodeStatus& node, Time now) {
  const std::int64_t at = node.standing().contact().at();
  if (at == 0) return {};
  return {client::format_span(now - from_millis(at)) + " ago",
          client::is_in_contact(node) ? Style::plain : Style::red};
}

term::Cell skew_cell(const NodeStatus& node) {
  if (node.standing().contact().at() == 0) return {};
  if (!client::is_skewed(node)) return {"none", Style::dim};
  return {client::skew_phrase(node), Style::yellow};
}

Json resource_json(const NodeStatus& node, const char* resource) {
  const Balance balance = balance_of(node, resource);
  return Json::object({{"total", base_amount(resource, balance.total)},
                       {"booked", amount_json(resource, balance.booked)},
                       {"free", base_amount(resource, balance.free)}});
}

}  // namespace

Nodes nodes_named(const protocol::PoolInfo& pool, std::span<const std::string_view> names) {
  const std::set<std::string_view> wanted{names.begin(), names.end()};
  Nodes nodes;
  for (const NodeStatus& node : pool.nodes()) {
    if (wanted.empty() || wanted.contains(node.node().name())) nodes.push_back(&node);
  }
  std::ranges::sort(nodes, [](const NodeStatus* a, const NodeStatus* b) {
    return ::strverscmp(a->node().name().c_str(), b->node().name().c_str()) < 0;
  });
  return nodes;
}

Nodes own_nodes(const protocol::PoolInfo& pool) {
  Nodes nodes = nodes_named(pool);
  std::erase_if(nodes, [](const NodeStatus* node) { return node->node().has_tenancy(); });
  return nodes;
}

bool has_members(const protocol::PoolInfo& pool) {
  return std::ranges::any_of(pool.nodes(), [](const NodeStatus& node) {
    return !client::is_controller(node) && !node.node().has_tenancy();
  });
}

std::size_t jobs_on(const NodeStatus& node) {
  std::set<JobId> jobs;
  for (const protocol::Stretch& job : node.runs()) jobs.insert(protocol::first_job(job));
  return jobs.size() + node.slotless_runs();
}

term::Cell state_cell(const NodeStatus& node) {
  const NodeState state = client::state_of(node);
  return {std::string{client::name_of(state)}, state == NodeState::up        ? Style::green
                                               : client::is_in_contact(node) ? Style::yellow
                                                                             : Style::red};
}

term::Cell booking_cell(const NodeStatus& node, std::string_view resource) {
  const Balance balance = balance_of(node, resource);
  if (balance.total == 0) return {};
  const std::string booked = resource == "GPUs" || balance.booked == 0
                                 ? format_fraction(balance.booked)
                                 : format_amount(resource, std::llround(balance.booked));
  return {fmt::format("{}/{}", booked, format_amount(resource, balance.total)),
          balance.booked > 0 ? Style::cyan : Style::plain};
}

std::string hindrances_of(const NodeStatus& node, Time now) {
  std::vector<std::string> parts;
  if (!client::is_in_contact(node)) parts.push_back(client::absence_phrase(node, now));
  if (!node.node().trouble().empty()) parts.push_back("set aside: " + node.node().trouble());
  if (const protocol::Drain& drain = node.drain(); node.has_drain())
    parts.push_back(
        fmt::format("drained by {}{}{}", drain.by(), drain.reason().empty() ? "" : ": ", drain.reason()));
  if (const std::string& trouble = node.sighting().gpu_trouble(); !trouble.empty())
    parts.push_back("GPU starts are paused: " + trouble);
  return text::join(parts, "; ");
}

Json::Members standing_json(const NodeStatus& node) {
  const protocol::Contact& contact = node.standing().contact();
  return {
      {"state", client::name_of(client::state_of(node))},
      {"role", role_of(node)},
      {"address", Json::unless_empty(contact.address().empty() ? node.node().address() : contact.address())},
      {"last_contact", Json::time(contact.at())},
      {"clock_skew", contact.at() == 0 ? Json{} : Json{static_cast<double>(contact.skew_ms()) / 1000}},
      {"leases_end_at", Json::time(node.standing().leases_end_at())},
      {"allocation", node.node().has_tenancy() ? tenancy_json(node.node().tenancy()) : Json{}}};
}

Json drain_json(const NodeStatus& node) {
  if (!node.has_drain()) return {};
  const protocol::Drain& drain = node.drain();
  return Json::object({{"by", drain.by()},
                       {"reason", Json::unless_empty(drain.reason())},
                       {"since", Json::time(drain.since())}});
}

Json node_json(const NodeStatus& node, std::string_view version) {
  Json::Members members = standing_json(node);
  members.insert(members.begin(), {"name", node.node().name()});
  members.insert(members.end(), {{"version", Json::unless_empty(version)},
                                 {"cpus", resource_json(node, "Cpus")},
                                 {"memory", resource_json(node, "Memory")},
                                 {"gpus", resource_json(node, "GPUs")},
                                 {"jobs", jobs_on(node)},
                                 {"drain", drain_json(node)},
                                 {"trouble", Json::unless_empty(node.node().trouble())},
                                 {"gpu_trouble", Json::unless_empty(node.sighting().gpu_trouble())}});
  return Json::object(members);
}

void print_node_table(term::Output& out, const protocol::PoolInfo& pool, const Nodes& nodes) {
  const Time now = client::time_in(pool);
  term::Table table{out,
                    {{"NODE"},
                     {"STATE"},
                     {"ROLE", Align::left, Need::if_room},
                     {"CPUS", Align::right},
                     {"MEMORY", Align::right},
                     {"GPUS", Align::right, Need::if_used},
                     {"JOBS", Align::right},
                     {"CONTACT", Align::right, Need::if_used},
                     {"SKEW", Align::right, Need::if_used},
                     {"VERSION"}}};
  for (const NodeStatus* node : nodes) {
    const std::string& version = client::version_of(pool, *node);
    table.add({{node->node().name()},
               state_cell(*node),
               {std::string{role_of(*node)}},
               booking_cell(*node, "Cpus"),
               booking_cell(*node, "Memory"),
               booking_cell(*node, "GPUs"),
               {std::to_string(jobs_on(*node))},
               contact_cell(*node, now),
               skew_cell(*node),
               {version, version == pool.version() ? Style::plain : Style::yellow}},
              {hindrances_of(*node, now), Style::yellow});
  }
  table.finish();
}

}  // namespace roost::cli

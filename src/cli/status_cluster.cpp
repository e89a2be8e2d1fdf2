#include "cli/status_cluster.h"

#include <algorithm>
#include <cmath>
#include <map>

#include <fmt/core.h>

#include "ads/slot_ads.h"
#include "cli/balance.h"
#include "cli/node_table.h"
#include "cli/outside.h"
#include "cli/wording.h"
#include "term/progress.h"
#include "text/strings.h"

namespace roost::cli {
namespace {

using client::NodeStatus;
using term::Align;
using term::Need;
using term::Style;

constexpr std::size_t rows_on_a_terminal = 50, bar_cells = 20;

/// Only what a job could have now counts as free. A machine without CPUs has nothing for any job.
Balance usable_balance(const NodeStatus& node, std::string_view resource) {
  if (ads::amount_of(node.node().resources(), "Cpus") == 0 && node.runs().empty()) return {};
  Balance balance = balance_of(node, resource);
  if (!client::takes_jobs(node)) balance.free = 0;
  return balance;
}

term::Cell free_cell(const NodeStatus& node, std::string_view resource) {
  const Balance balance = usable_balance(node, resource);
  if (balance.total == 0) return {};
  return {
      fmt::format("{} of {}", format_amount(resource, balance.free), format_amount(resource, balance.total)),
      balance.free > 0 ? Style::green : Style::yellow};
}

std::string remark_on(const NodeStatus& node, Time now) {
  std::string remark = hindrances_of(node, now);
  if (client::is_in_contact(node) && client::is_skewed(node))
    remark += fmt::format("{}its clock is {}", remark.empty() ? "" : "; ", client::skew_phrase(node));
  return remark;
}

/// If there are too many for a terminal, only those of which there is something to say.
void print_rows(term::Output& out, Nodes nodes, Time now) {
  const std::size_t count = nodes.size();
  if (out.display().is_terminal() && count > rows_on_a_terminal) {
    std::erase_if(nodes, [&](const NodeStatus* node) { return remark_on(*node, now).empty(); });
    nodes.resize(std::min(nodes.size(), rows_on_a_terminal / 2));
  }
  term::Table table{out,
                    {{"NODE"},
                     {"STATE"},
                     {"FREE CPUS", Align::right},
                     {"FREE MEMORY", Align::right},
                     {"FREE GPUS", Align::right, Need::if_used},
                     {"LOAD", Align::right, Need::if_room},
                     {"JOBS", Align::right}}};
  for (const NodeStatus* node : nodes) {
    table.add({{node->node().name()},
               state_cell(*node),
               free_cell(*node, "Cpus"),
               free_cell(*node, "Memory"),
               free_cell(*node, "GPUs"),
               {client::is_in_contact(*node) ? fmt::format("{:.1f}", client::load_of(*node)) : ""},
               {std::to_string(jobs_on(*node))}},
              {remark_on(*node, now), Style::yellow});
  }
  table.finish();
  if (nodes.size() < count)
    out.line(out.paint(Style::dim, fmt::format("`roost nodes` lists all {} nodes.", count)));
  out.line();
}

struct Sum {
  std::string resource;
  Balance balance;
  /// Neither booked nor free, as its node starts no job.
  std::int64_t offline = 0;
};

std::vector<Sum> sums_of(const Nodes& nodes) {
  std::vector<Sum> sums;
  for (const NodeStatus* node : nodes) {
    for (const protocol::Resource& resource : node->node().resources()) {
      const Balance own = usable_balance(*node, resource.name());
      if (own.total == 0) continue;
      auto sum = std::ranges::find_if(
          sums, [&](const Sum& each) { return text::equal_ignoring_case(each.resource, resource.name()); });
      if (sum == sums.end()) sum = sums.insert(sum, {resource.name()});
      sum->balance.booked += own.booked;
      sum->balance.free += own.free;
      sum->balance.total += own.total;
      if (client::takes_jobs(*node)) {
        sum->balance.outside += own.outside;
      } else {
        sum->offline += std::max<std::int64_t>(own.total - std::llround(std::ceil(own.booked)), 0);
      }
    }
  }
  return sums;
}

void print_sums(term::Output& out, const Nodes& nodes) {
  term::Table table{out,
                    {{"RESOURCE"},
                     {"BOOKED", Align::right},
                     {"OUTSIDE", Align::right, Need::if_used},
                     {"OFFLINE", Align::right, Need::if_used},
                     {"FREE", Align::right},
                     {"TOTAL", Align::right},
                     {"", Align::left, Need::if_room}}};
  for (const Sum& sum : sums_of(nodes)) {
    const auto [booked, outside, free, total] = sum.balance;
    const auto amount = [&](std::int64_t count) { return format_amount(sum.resource, count); };
    table.add({{resource_name(sum.resource)},
               {sum.resource == "GPUs" ? format_fraction(booked) : amount(std::llround(booked))},
               {outside == 0 ? "" : amount(outside), Style::yellow},
               {sum.offline == 0 ? "" : amount(sum.offline), Style::yellow},
               {amount(free), free == 0 ? Style::yellow : Style::green},
               {amount(total)},
               {term::bar({}, total - free, total, bar_cells), free == 0    ? Style::yellow
                                                               : booked > 0 ? Style::cyan
                                                                            : Style::dim}});
  }
  table.finish();
  out.line();
}

/// "32 nodes: 30 up, 2 away."
std::string census_of(const Nodes& nodes) {
  std::map<client::NodeState, std::size_t> counts;
  for (const NodeStatus* node : nodes) ++counts[client::state_of(*node)];
  std::vector<std::string> parts;
  parts.reserve(counts.size());
  for (const auto& [state, count] : counts)
    parts.push_back(fmt::format("{} {}", count, client::name_of(state)));
  return fmt::format("{}: {}.", text::counted(nodes.size(), "node"), text::join(parts, ", "));
}

}  // namespace

void print_cluster(term::Output& out, const protocol::PoolInfo& pool) {
  const Nodes nodes = own_nodes(pool);
  const Time now = client::time_in(pool);
  print_rows(out, nodes, now);
  print_sums(out, nodes);
  print_rule_breakers(out, nodes, now);
  out.line(census_of(nodes));
}

}  // namespace roost::cli

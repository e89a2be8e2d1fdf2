#include "client/standstill.h"

#include <algorithm>
#include <map>

#include <fmt/core.h>

#include "ads/slot_ads.h"
#include "client/nodes.h"
#include "model/troubles.h"
#include "text/printable.h"
#include "text/strings.h"

namespace roost::client {
namespace {

constexpr int most_told_singly = 3;

/// An allocation that is ending, or has gone, is nothing for anybody to mend.
bool is_stopped(const NodeStatus& node) { return !takes_jobs(node) && !node.node().has_tenancy(); }

/// "These nodes start no job: n1 and n2 (drained); n3, n4 and n5 (away). ..."
std::string many_standstills(const protocol::PoolInfo& pool) {
  std::map<NodeState, std::vector<std::string>> names;
  for (const NodeStatus& node : pool.nodes()) {
    if (is_stopped(node)) names[state_of(node)].push_back(node.node().name());
  }
  std::vector<std::string> parts;
  parts.reserve(names.size());
  for (const auto& [state, some] : names)
    parts.push_back(fmt::format("{} ({})", list_of_names(some), name_of(state)));
  return fmt::format("These nodes start no job: {}. `roost nodes` says why.", text::join(parts, "; "));
}

}  // namespace

std::string drain_phrase(const protocol::PoolInfo::NodeStatus& status) {
  const protocol::Drain& drain = status.drain();
  const bool is_idle = status.runs().empty() && status.slotless_runs() == 0;
  return text::printable(fmt::format("{} {} drained by {}{}", status.node().name(),
                                     is_idle ? "has been" : "is being", drain.by(),
                                     drain.reason().empty() ? "" : fmt::format(" ({})", drain.reason())));
}

std::vector<std::string> standstills(const protocol::PoolInfo& pool) {
  std::vector<std::string> sentences;
  if (pool.nodes().empty())
    sentences.emplace_back("No job can start, as the pool has no machine. `roost doctor` says why.");
  if (!pool.trouble().empty())
    sentences.push_back(fmt::format("No job can start for now: {}.", text::printable(pool.trouble())));
  const Time now = time_in(pool);
  if (std::ranges::count_if(pool.nodes(), is_stopped) > most_told_singly) {
    sentences.push_back(many_standstills(pool));
    return sentences;
  }
  for (const NodeStatus& status : pool.nodes()) {
    if (!is_stopped(status)) continue;
    const std::string name = text::printable(status.node().name());
    if (!is_in_contact(status)) {
      sentences.push_back(fmt::format("{} is {}.", name, absence_phrase(status, now)));
      continue;
    }
    if (status.has_drain()) {
      sentences.push_back(fmt::format("{}, and starts no job until `roost resume{}`.", drain_phrase(status),
                                      is_cluster(pool) ? ' ' + name : ""));
    }
    if (const std::string& trouble = status.node().trouble(); !trouble.empty())
      sentences.push_back(fmt::format("{} starts no job for now: {}.", name, text::printable(trouble)));
  }
  return sentences;
}

std::string gpu_standstill(const protocol::PoolInfo::NodeStatus& status) {
  const std::string& trouble = status.sighting().gpu_trouble();
  if (trouble.empty() || !is_in_contact(status)) return "";
  const std::string_view way_out =
      trouble.ends_with(card_has_vanished) ? " if it returns; `roost reconfigure` goes on without it" : "";
  return text::printable(fmt::format("GPU starts are paused on {}: {}. They resume by themselves{}.",
                                     status.node().name(), trouble, way_out));
}

bool starts_jobs(const protocol::PoolInfo& pool) {
  return pool.trouble().empty() && std::ranges::any_of(pool.nodes(), [](const NodeStatus& status) {
           return takes_jobs(status) && ads::amount_of(status.node().resources(), "Cpus") > 0;
         });
}

}  // namespace roost::client

#include "client/standstill.h"

#include <algorithm>

#include <fmt/core.h>

#include "model/troubles.h"
#include "text/printable.h"

namespace roost::client {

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
  for (const protocol::PoolInfo::NodeStatus& status : pool.nodes()) {
    const protocol::Node& node = status.node();
    if (status.has_drain())
      sentences.push_back(drain_phrase(status) + ", and starts no job until `roost resume`.");
    if (!node.trouble().empty())
      sentences.push_back(
          text::printable(fmt::format("{} starts no job for now: {}.", node.name(), node.trouble())));
  }
  return sentences;
}

std::string gpu_standstill(const protocol::PoolInfo::NodeStatus& status) {
  const std::string& trouble = status.sighting().gpu_trouble();
  if (trouble.empty()) return "";
  const std::string_view way_out =
      trouble.ends_with(card_has_vanished) ? " if it returns; `roost reconfigure` goes on without it" : "";
  return text::printable(fmt::format("GPU starts are paused on {}: {}. They resume by themselves{}.",
                                     status.node().name(), trouble, way_out));
}

bool starts_jobs(const protocol::PoolInfo& pool) {
  return pool.trouble().empty() && std::ranges::any_of(pool.nodes(), [](const auto& status) {
           return !status.has_drain() && status.node().trouble().empty();
         });
}

}  // namespace roost::client

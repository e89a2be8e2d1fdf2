#include "dialects/torque/node_report.h"

#include <algorithm>
#include <map>

#include <fmt/core.h>

#include "ads/node_list.h"
#include "ads/slot_ads.h"
#include "client/nodes.h"
#include "dialects/posix/listing.h"
#include "dialects/torque/ids.h"
#include "protocol/ranges.h"
#include "text/strings.h"

namespace roost::torque {
namespace {

using client::NodeStatus;

/// Torque's ids of the jobs that hold a booking.
std::map<JobId, std::string> ids_of_running(client::Pool& pool, const protocol::PoolInfo& info) {
  std::map<JobId, std::string> ids;
  std::map<SetId, std::optional<posix::KnownSet>> sets;
  for (const NodeStatus& status : info.nodes()) {
    for (const protocol::Stretch& job : status.runs()) {
      const auto [set, is_new] = sets.try_emplace(job.set());
      if (is_new) set->second = posix::find_set(pool, job.set(), first_task);
      Id id{job.set(), false, std::nullopt};
      if (set->second && set->second->tasks) id = {job.set(), true, set->second->tasks->task_of(job.first())};
      ids[protocol::first_job(job)] = id.text(server_name(info));
    }
  }
  return ids;
}

std::string state_of(const NodeStatus& status) {
  const ads::Resources free = ads::free_resources(status);
  const std::int64_t free_cpus = ads::amount_of(free, "Cpus");
  std::vector<std::string_view> states;
  if (client::state_of(status) >= client::NodeState::set_aside) states.emplace_back("down");
  if (status.has_drain()) states.emplace_back("offline");
  if (!status.runs().empty() && free_cpus == 0) states.emplace_back("job-exclusive");
  if (free_cpus > 0 && free_cpus <= ads::amount_of(status.outside(), "Cpus")) states.emplace_back("busy");
  return states.empty() ? "free" : text::join(states, ",");
}

/// "0-1/7.head,2/8[3].head". The numbers count booked CPUs, and are not the kernel's.
std::string jobs_of(const NodeStatus& status, const std::map<JobId, std::string>& ids) {
  std::vector<std::string> jobs;
  std::int64_t next = 0;
  for (const protocol::Stretch& job : status.runs()) {
    const std::int64_t cpus = ads::amount_of(job.record().run().booked(), "Cpus");
    const std::string last = cpus > 1 ? fmt::format("-{}", next + cpus - 1) : "";
    jobs.push_back(fmt::format("{}{}/{}", next, last, ids.at(protocol::first_job(job))));
    next += cpus;
  }
  return text::join(jobs, ",");
}

/// "matlab:2+scratch:1"
std::string own_resources(const ads::Resources& resources) {
  std::vector<std::string> own;
  for (const protocol::Resource& resource : resources) {
    const std::string& name = resource.name();
    if (name != "Cpus" && name != "Memory" && name != "Disk" && name != "GPUs")
      own.push_back(fmt::format("{}:{}", name, resource.amount()));
  }
  return text::join(own, "+");
}

/// What Torque's agent measures on its node.
std::string status_line(const NodeStatus& status, const std::map<JobId, std::string>& ids, Time now) {
  const protocol::Node& node = status.node();
  const ads::Resources free = ads::free_resources(status);
  const std::int64_t memory_kib = ads::amount_of(node.resources(), "Memory") * 1024;
  const std::int64_t free_mib = ads::amount_of(free, "Memory") - ads::amount_of(status.outside(), "Memory");
  std::vector<std::string_view> jobs;
  for (const protocol::Stretch& job : status.runs()) {
    const std::string& id = ids.at(protocol::first_job(job));
    if (jobs.empty() || jobs.back() != id) jobs.emplace_back(id);
  }
  const std::int64_t heard_at =
      client::is_controller(status) ? to_millis(now) : status.standing().contact().at();
  return fmt::format(
      "opsys=linux,uname=Linux {} "
      "{},totmem={}kb,availmem={}kb,physmem={}kb,ncpus={},loadave={:.2f},gres={},{}"
      "state={},rectime={},jobs={}",
      node.host_name(), text::lower(node.arch()), memory_kib, std::max<std::int64_t>(free_mib, 0) * 1024,
      memory_kib, node.hardware().threads(), client::load_of(status), own_resources(free),
      node.trouble().empty() ? ""
                             : fmt::format("message=ERROR {},", text::replace_all(node.trouble(), ",", ";")),
      node.trouble().empty() ? "free" : "down", heard_at / 1000, text::join(jobs, " "));
}

/// "gpu[1]=gpu_id=1;gpu_state=Unallocated,gpu[0]=...": Torque begins with the last.
std::string gpu_status(const NodeStatus& status) {
  const ads::Resources free = ads::free_resources(status);
  const protocol::Resource* free_cards = ads::find_resource(free, "GPUs");
  std::vector<std::string> cards;
  for (int index = status.node().cards_size() - 1; index >= 0 && free_cards != nullptr; --index) {
    const protocol::Card& card = status.node().cards(index);
    std::string line = fmt::format("gpu[{}]=gpu_id={}", index, card.id());
    if (!card.model().empty()) line += ";gpu_product_name=" + card.model();
    if (card.memory_mib() > 0) line += fmt::format(";gpu_memory_total={} MB", card.memory_mib());
    const auto use = std::ranges::find(status.sighting().cards(), card.id(), &protocol::CardUse::card);
    const bool is_seen = use != status.sighting().cards().end();
    if (is_seen) line += fmt::format(";gpu_memory_used={} MB", use->used_mib());
    const bool is_free = std::ranges::count(free_cards->ids(), card.id()) > 0;
    line += is_free ? ";gpu_state=Unallocated" : ";gpu_state=Exclusive";
    if (is_seen && use->has_load()) line += fmt::format(";gpu_utilization={:.0f}%", use->load() * 100);
    cards.push_back(std::move(line));
  }
  return text::join(cards, ",");
}

NodeReport report_on(const NodeStatus& status, const protocol::PoolInfo& info,
                     const std::map<JobId, std::string>& ids) {
  const protocol::Node& node = status.node();
  const auto note = info.marks().notes().find(node.name());
  NodeReport report{.name = node.name(),
                    .state = state_of(status),
                    .properties = ads::properties_of(node),
                    .note = note == info.marks().notes().end() ? status.drain().reason() : note->second};
  const bool is_heard = client::is_in_contact(status);
  const std::int64_t gpus = ads::amount_of(node.resources(), "GPUs");
  report.attributes = {{"state", report.state},
                       {"power_state", "Running"},
                       {"np", std::to_string(ads::amount_of(node.resources(), "Cpus"))},
                       {"properties", text::join(report.properties, ",")},
                       {"ntype", "cluster"},
                       {"jobs", jobs_of(status, ids)},
                       {"status", is_heard ? status_line(status, ids, client::time_in(info)) : ""},
                       {"note", report.note},
                       {"gpus", gpus > 0 ? std::to_string(gpus) : ""},
                       {"gpu_status", is_heard ? gpu_status(status) : ""}};
  std::erase_if(report.attributes, [](const Attribute& attribute) { return attribute.value.empty(); });
  return report;
}

/// As a member that is out of contact.
NodeStatus absent_node(const protocol::ListedNode& line, const protocol::Drains& marks) {
  NodeStatus status;
  *status.mutable_node() = ads::expected_node(line);
  status.mutable_standing()->set_is_connected(false);
  const auto drain = std::ranges::find(marks.drains(), line.name(), &protocol::Drain::node);
  if (drain != marks.drains().end()) *status.mutable_drain() = *drain;
  return status;
}

}  // namespace

std::vector<NodeReport> report_nodes(client::Pool& pool) {
  const protocol::PoolInfo info = pool.describe();
  const std::map<JobId, std::string> ids = ids_of_running(pool, info);
  const ads::NodeList list{info.policy()};
  // By the name on their line, which is empty for those that have none.
  std::map<std::string_view, std::vector<const NodeStatus*>> joined;
  for (const NodeStatus& status : info.nodes()) {
    const protocol::ListedNode* line = list.find(status.node().name());
    joined[line == nullptr ? std::string_view{} : line->name()].push_back(&status);
  }

  std::vector<NodeReport> reports;
  for (const protocol::ListedNode& line : info.policy().listed_nodes()) {
    if (!joined.contains(line.name()))
      reports.push_back(report_on(absent_node(line, info.marks()), info, ids));
    for (const NodeStatus* status : joined[line.name()]) reports.push_back(report_on(*status, info, ids));
  }
  for (const NodeStatus* status : joined[""]) {
    reports.push_back(report_on(*status, info, ids));
    reports.back().is_for_jobs =
        ads::amount_of(status->node().resources(), "Cpus") > 0 || !status->runs().empty();
  }
  return reports;
}

}  // namespace roost::torque

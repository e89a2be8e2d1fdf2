#include "dialects/gridengine/hosts.h"

#include <algorithm>
#include <map>

#include <fmt/core.h>

#include "ads/node_list.h"
#include "ads/slot_ads.h"
#include "dialects/gridengine/places.h"
#include "dialects/gridengine/site.h"
#include "dialects/posix/listing.h"
#include "model/hosts.h"
#include "protocol/ranges.h"
#include "text/printable.h"
#include "text/strings.h"

namespace roost::gridengine {
namespace {

using client::NodeStatus;

constexpr std::int64_t kib = 1024, mib = kib * kib;

std::map<JobId, std::string> queues_of_running_jobs(client::Pool& pool, const protocol::PoolInfo& info) {
  posix::RowQuery query;
  for (const NodeStatus& host : info.nodes()) {
    for (const protocol::Stretch& job : host.runs())
      client::add_job(query.scope.selection, protocol::first_job(job));
  }
  std::map<JobId, std::string> queues;
  if (info.policy().queues().empty() || query.scope.selection.ranges().empty()) return queues;
  posix::for_each_row(pool, query, [&](const posix::Row& row) {
    queues[{row.set.id(), row.first}] = cluster_queue(info.policy(), row.queue(info.policy()));
    return true;
  });
  return queues;
}

QueueInstance make_instance(std::string queue, const NodeStatus& host, const protocol::Queue& settings) {
  const std::int64_t free =
      ads::amount_of(ads::free_resources(host), "Cpus") - ads::amount_of(host.outside(), "Cpus");
  return {.queue = std::move(queue),
          .host = &host,
          .settings = &settings,
          .available = client::takes_jobs(host) ? std::max<std::int64_t>(free, 0) : 0,
          .total = cores_of(host)};
}

/// Null if there is none of this name or shortcut.
const Complex* find_complex(const std::vector<Complex>& known, std::string_view name) {
  for (const auto key : {&Complex::name, &Complex::shortcut}) {
    if (const auto found = std::ranges::find(known, name, key); found != known.end()) return &*found;
  }
  return nullptr;
}

bool has_property(const NodeStatus& host, std::string_view name) {
  return ads::has_property(ads::properties_of(host.node()), name);
}

/// The most that one job can have there.
std::int64_t most_of(const QueueInstance& instance, std::string_view resource) {
  const std::int64_t installed = ads::amount_of(instance.host->node().resources(), resource);
  const protocol::Resource* limit = ads::find_resource(instance.settings->job_limits(), resource);
  return limit == nullptr ? installed : std::min(installed, limit->amount());
}

/// It goes by what the instance has in all, not by what is free.
bool offers(const QueueInstance& instance, const Complex& resource, std::string_view value) {
  const auto amount = [&] {
    const auto number = resource.type == "TIME" ? parse_time(value) : parse_memory(value);
    if (number) return *number;
    throw Refusal{fmt::format("error: \"{}\" is no value for {}", text::printable(value), resource.name)};
  };
  const std::int64_t time_limit_ms = instance.settings->time_limit_ms();
  using enum Complex::Use;
  switch (resource.use) {
    case memory_limit:
    case memory: return amount() <= most_of(instance, "Memory") * mib;
    case total_memory: return amount() <= memory_bytes(*instance.host);
    case disk: return amount() <= most_of(instance, "Disk") * kib;
    case time_limit: return amount() <= time_limit_ms / 1000 || time_limit_ms == 0;
    case gpus: return amount() <= most_of(instance, "GPUs");
   case slots: return amount() <= most_of(instance, "Cpus");
    case processors:
      return resource.relation == "==" ? amount() == instance.total : amount() <= instance.total;
    case own: return amount() <= most_of(instance, resource.name);
    case host: return names_node(value, instance.host->node());
    case queue: return matches(value, instance.queue);
    case architecture: return matches(value, architecture_of(instance.host->node()));
    case nothing: throw Refusal{fmt::format("error: hosts cannot be selected by \"{}\"", resource.name)};
    default: return true;
  }
}

bool offers_all(const QueueInstance& instance, std::span<const std::string> requests,
                const protocol::PoolInfo& info) {
  const std::vector<Complex> known = complexes(info);
  return std::ranges::all_of(requests, [&](const std::string& request) {
    const std::size_t equals = request.find('=');
    const std::string name = request.substr(0, equals);
    const std::string value = equals == std::string::npos ? "1" : request.substr(equals + 1);
    if (const Complex* resource = find_complex(known, name)) {
      const bool is_any_queue = resource->use == Complex::Use::queue && info.policy().queues().empty();
      return is_any_queue || offers(instance, *resource, value);
    }
    if (std::ranges::none_of(info.nodes(), [&](const NodeStatus& host) { return has_property(host, name); }))
      throw Refusal{fmt::format("error: unknown resource \"{}\"", text::printable(name))};
    return parse_bool(value) == has_property(*instance.host, name);
  });
}

}  // namespace

std::string QueueInstance::state() const {
  const bool is_away = !client::is_in_contact(*host);
  return fmt::format("{}{}{}{}", is_away ? "a" : "", host->has_drain() ? "d" : "", is_away ? "u" : "",
                     host->node().trouble().empty() ? "" : "E");
}

std::vector<QueueInstance> queue_instances(client::Pool& pool, const protocol::PoolInfo& info) {
  const protocol::Policy& policy = info.policy();
  const protocol::Queue& no_settings = protocol::Queue::default_instance();
  std::map<std::pair<std::string, std::string>, QueueInstance> found;
  const auto instance = [&](const std::string& queue, const NodeStatus& host, const auto& settings) -> auto& {
    const std::pair key{queue, host.node().name()};
    if (!found.contains(key)) found.emplace(key, make_instance(queue, host, settings));
    return found.at(key);
  };

  const std::map<JobId, std::string> queues = queues_of_running_jobs(pool, info);
  for (const NodeStatus& host : info.nodes()) {
    if (policy.queues().empty()) instance(std::string{default_queue}, host, no_settings);
    for (const protocol::Queue& queue : policy.queues()) {
      if (ads::is_in_queue(host.node(), queue)) instance(queue.name(), host, queue);
    }
    // A job may have no queue, or one that has since lost this host.
    for (const protocol::Stretch& job : host.runs()) {
      const auto queue = queues.find(protocol::first_job(job));
      if (queue == queues.end() && !policy.queues().empty()) continue;  // It has just ended.
      instance(queue == queues.end() ? std::string{default_queue} : queue->second, host, no_settings).used +=
          ads::amount_of(job.record().run().booked(), "Cpus");
    }
  }
  std::vector<QueueInstance> instances;
  instances.reserve(found.size());
  for (auto& [key, each] : found) instances.push_back(std::move(each));
  return instances;
}

std::string cluster_queue(const protocol::Policy& policy, std::string_view named) {
  for (const protocol::Queue& queue : policy.queues()) {
    if (text::equal_ignoring_case(queue.name(), named)) return queue.name();
  }
  return std::string{named.empty() || policy.queues().empty() ? default_queue : named};
}

bool names_instance(const protocol::Policy& policy, std::string_view pattern, std::string_view queue,
                    const protocol::Node& host) {
  const std::size_t at = pattern.find('@');
  if (at != std::string_view::npos && !names_node(pattern.substr(at + 1), host)) return false;
  const std::string_view wanted = pattern.substr(0, at);
  return wanted.empty() || policy.queues().empty() || matches(wanted, queue) ||
         std::ranges::count(find_queues(policy, wanted), queue) > 0;
}

void select_instances(std::vector<QueueInstance>& instances, const Flags& flags,
                      const protocol::PoolInfo& info) {
  const auto keep = [&](const auto& is_wanted) {
    std::erase_if(instances, [&](const QueueInstance& instance) { return !is_wanted(instance); });
  };
  // Every queue has every parallel environment.
  if (flags.has("-pe") && std::ranges::none_of(flags.list("-pe"), find_parallel_environment))
    throw Refusal{"error: no such parallel environment"};

  if (const std::vector<std::string> patterns = flags.list("-q"); !patterns.empty()) {
    keep([&](const QueueInstance& instance) {
      return std::ranges::any_of(patterns, [&](const std::string& pattern) {
        return names_instance(info.policy(), pattern, instance.queue, instance.host->node());
      });
    });
  }
  if (const auto states = flags.value("-qs")) {
    if (states->find_first_not_of("acdosuACDESP") != std::string_view::npos)
      throw Refusal{"ERROR! wrong argument to -qs option"};
    keep([&](const auto& instance) { return instance.state().find_first_of(*states) != std::string::npos; });
  }
  if (flags.has("-l"))
    keep([&](const QueueInstance& instance) { return offers_all(instance, flags.list("-l"), info); });
}

bool host_offers(const NodeStatus& host, std::span<const std::string> requests,
                 const protocol::PoolInfo& info) {
  return requests.empty() ||
         offers_all(make_instance({}, host, protocol::Queue::default_instance()), requests, info);
}

const NodeStatus* find_host(const protocol::PoolInfo& info, std::string_view name) {
  if (const NodeStatus* exact = client::find_node(info, name)) return exact;
  for (const NodeStatus& host : info.nodes()) {
    if (is_same_host(host.node().name(), name)) return &host;
  }
  return nullptr;
}

std::vector<Reading> readings_of(const NodeStatus& host) {
  const protocol::Node& node = host.node();
  const double load = client::load_of(host);
  const auto total = static_cast<double>(memory_bytes(host));
  const auto used = static_cast<double>(used_memory_bytes(host));
  std::vector<Reading> readings = {
      {"hl", "load_avg", fmt::format("{:f}", load)},
      {"hl", "arch", architecture_of(node)},
      {"hl", "num_proc", std::to_string(cores_of(host))},
      {"hl", "mem_free", memory_text(total - used, 3)},
      {"hl", "swap_free", "0.000"},
      {"hl", "virtual_free", memory_text(total - used, 3)},
      {"hl", "mem_total", memory_text(total, 3)},
      {"hl", "swap_total", "0.000"},
      {"hl", "virtual_total", memory_text(total, 3)},
      {"hl", "mem_used", memory_text(used, 3)},
      {"hl", "swap_used", "0.000"},
      {"hl", "virtual_used", memory_text(used, 3)},
      {"hl", "m_socket", std::to_string(node.hardware().numa_nodes())},
      {"hl", "m_core", std::to_string(node.hardware().cores())},
      {"hl", "m_thread", std::to_string(node.hardware().threads())},
      {"hl", "np_load_avg", fmt::format("{:f}", load / std::max(static_cast<double>(cores_of(host)), 1.0))},
  };
  for (const protocol::Resource& free : ads::free_resources(host)) {
    const std::string name = text::lower(free.name());
    if (name == "disk") {
      readings.push_back({"hc", "tmp_free", memory_text(static_cast<double>(free.amount() * kib), 3)});
    } else if (name != "cpus" && name != "memory" && ads::amount_of(node.resources(), name) > 0) {
      readings.push_back({"hc", name == "gpus" ? "gpu" : name, std::to_string(free.amount())});
    }
  }
  return readings;
}

std::vector<Reading> readings_of(const QueueInstance& instance) {
  const std::int64_t limit = instance.settings->time_limit_ms() / 1000;
  const protocol::Resource* memory = ads::find_resource(instance.settings->job_limits(), "Memory");
  std::vector<Reading> readings = readings_of(*instance.host);
  readings.insert(
      readings.end(),
      {{"qf", "qname", instance.queue},
       {"qf", "hostname", instance.host_name()},
       {"qc", "slots", std::to_string(instance.available)},
       {"qf", "tmpdir", instance.host->node().scratch_root()},
       {"qf", "h_rt", limit == 0 ? "infinity" : posix::clock_text(limit)},
       {"qf", "h_vmem",
        memory == nullptr ? "infinity" : memory_text(static_cast<double>(memory->amount() * mib), 3)}});
  return readings;
}

void select_readings(std::vector<Reading>& readings, std::span<const std::string> names,
                     const protocol::PoolInfo& info) {
  if (names.empty()) return;
  std::vector<std::string> wanted;
  for (const Complex& resource : complexes(info)) {
    if (std::ranges::count(names, resource.name) + std::ranges::count(names, resource.shortcut) > 0)
      wanted.push_back(resource.name);
  }
  std::erase_if(readings, [&](const Reading& each) { return std::ranges::count(wanted, each.name) == 0; });
}

std::int64_t cores_of(const NodeStatus& host) { return ads::amount_of(host.node().resources(), "Cpus"); }

std::int64_t memory_bytes(const NodeStatus& host) {
  return ads::amount_of(host.node().resources(), "Memory") * mib;
}

std::int64_t used_memory_bytes(const NodeStatus& host) {
  const std::int64_t free =
      ads::amount_of(ads::free_resources(host), "Memory") - ads::amount_of(host.outside(), "Memory");
  return memory_bytes(host) - std::max<std::int64_t>(free, 0) * mib;
}

std::string memory_text(double bytes, int decimals) {
  std::string_view unit;
  for (const std::string_view larger : {"K", "M", "G", "T"}) {
    if (bytes < kib) break;
    bytes /= kib;
    unit = larger;
  }
  return fmt::format("{:.{}f}{}", bytes, decimals, unit);
}

}  // namespace roost::gridengine

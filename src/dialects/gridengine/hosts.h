#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "client/nodes.h"
#include "client/pool.h"
#include "dialects/gridengine/flags.h"

// Nodes as Grid Engine's hosts, and queues as its instances: one for each host of a queue. A slot is a core.
namespace roost::gridengine {

struct QueueInstance {
  std::string queue;
  const client::NodeStatus* host;
  /// An empty one for a queue that roost.conf does not define.
  const protocol::Queue* settings;
  /// The queues of a host share its cores, so fewer may be available than this one leaves.
  std::int64_t used = 0, available = 0, total = 0;

  const std::string& host_name() const { return host->node().name(); }
  std::string name() const { return queue + '@' + host_name(); }
  /// `d` if the host is drained, `E` if it is set aside, and `au` if it is out of contact.
  std::string state() const;
};

/// By queue, then by host. They point into `info`.
std::vector<QueueInstance> queue_instances(client::Pool& pool, const protocol::PoolInfo& info);

/// The name of the instances that a job is in, given the queue that it has named or none.
std::string cluster_queue(const protocol::Policy& policy, std::string_view named);

/// Whether `queue`, `queue@host`, `@host` or `queue@@group`, with any wildcards, takes in the instance.
bool names_instance(const protocol::Policy& policy, std::string_view pattern, std::string_view queue,
                    const protocol::Node& host);

/// Keeps those that -q, -qs, -pe and -l select. Throws Refusal for an unknown environment or resource.
void select_instances(std::vector<QueueInstance>& instances, const Flags& flags,
                      const protocol::PoolInfo& info);

/// Whether it has all that -l asks for.
bool host_offers(const client::NodeStatus& host, std::span<const std::string> requests,
                 const protocol::PoolInfo& info);

/// By a name in any case, with or without its domain. Null if there is none.
const client::NodeStatus* find_host(const protocol::PoolInfo& info, std::string_view name);

/// What -F shows.
struct Reading {
  /// Where it comes from: `hl` is a host's load, `hc` its consumable, `qf` fixed by the queue.
  std::string_view source;
  std::string name, value;
};
std::vector<Reading> readings_of(const client::NodeStatus& host);
/// Its host's too.
std::vector<Reading> readings_of(const QueueInstance& instance);
/// Keeps those that have one of these names or shortcuts, unless there are none.
void select_readings(std::vector<Reading>& readings, std::span<const std::string> names,
                     const protocol::PoolInfo& info);

std::int64_t cores_of(const client::NodeStatus& host);
std::int64_t memory_bytes(const client::NodeStatus& host);
/// What jobs have booked and outsiders hold, so the rest is what a new job can have.
std::int64_t used_memory_bytes(const client::NodeStatus& host);

/// "23.5G", "840.531M", "0.0"
std::string memory_text(double bytes, int decimals);

}  // namespace roost::gridengine

#include "layout/layout.h"

#include <algorithm>

#include "classad/expr.h"
#include "model/time.h"

namespace roost::layout {
namespace {

using Resources = google::protobuf::RepeatedPtrField<protocol::Resource>;
using Attributes = google::protobuf::RepeatedPtrField<protocol::Attribute>;

constexpr std::int64_t ample_disk_kib = std::int64_t{1} << 40;

std::string in_current_syntax(const std::string& expression) {
  return expression.empty() ? "" : classad::unparse(classad::parse(expression, classad::Syntax::old));
}

Resources resources_of(const std::vector<config::Resource>& declared) {
  Resources resources;
  for (const config::Resource& each : declared) {
    protocol::Resource& resource = *resources.Add();
    resource.set_name(each.name);
    resource.set_amount(each.count);
    resource.mutable_ids()->Add(each.ids.begin(), each.ids.end());
  }
  return resources;
}

/// People are used to seeing it after Cpus and Memory.
Resources with_disk(std::vector<config::Resource> resources, std::int64_t kib) {
  resources.insert(resources.begin() + 2, {"Disk", kib});
  return resources_of(resources);
}

void add_attributes(Attributes& attributes, const std::vector<config::MachineAttribute>& declared) {
  for (const auto& [name, expression] : declared) {
    protocol::Attribute& attribute = *attributes.Add();
    attribute.set_name(name);
    attribute.set_expression(in_current_syntax(expression));
  }
}

protocol::Share share_of(const config::Share& declared) {
  protocol::Share share;
  share.set_weight(declared.weight);
  *share.mutable_caps() = resources_of(declared.caps);
  return share;
}

protocol::Group group_of(const config::Group& declared) {
  protocol::Group group;
  group.set_name(declared.name);
  group.mutable_users()->Add(declared.users.begin(), declared.users.end());
  *group.mutable_caps() = resources_of(declared.caps);
  return group;
}

protocol::ListedNode line_of(const config::ListedNode& listed) {
  protocol::ListedNode line;
  line.set_name(listed.name);
  if (listed.cpus) line.set_cpus(static_cast<std::uint32_t>(*listed.cpus));
  if (listed.gpus) line.set_gpus(static_cast<std::uint32_t>(*listed.gpus));
  line.mutable_properties()->Add(listed.properties.begin(), listed.properties.end());
  *line.mutable_resources() = resources_of(listed.resources);
  return line;
}

protocol::Queue queue_of(const config::Queue& declared) {
  protocol::Queue queue;
  queue.set_name(declared.name);
  queue.mutable_nodes()->Add(declared.nodes.begin(), declared.nodes.end());
  queue.mutable_properties()->Add(declared.properties.begin(), declared.properties.end());
  *queue.mutable_job_limits() = resources_of(declared.job_limits);
  queue.set_time_limit_ms(Duration{declared.time_limit}.count());
  *queue.mutable_caps() = resources_of(declared.caps);
  *queue.mutable_user_caps() = resources_of(declared.user_caps);
  for (const auto& [command, value] : declared.defaults) {
    protocol::Macro& macro = *queue.add_defaults();
    macro.set_name(command);
    macro.set_text(value);
    macro.set_is_default(true);
  }
  return queue;
}

}  // namespace

protocol::Policy policy_of(const config::Settings& settings) {
  protocol::Policy policy;
  policy.set_pre_job_rank(in_current_syntax(settings.pre_job_rank));
  policy.set_post_job_rank(in_current_syntax(settings.post_job_rank));
  policy.set_half_life_ms(Duration{settings.half_life}.count());
  policy.set_cores_kept_per_gpu(settings.cores_kept_per_gpu);
  *policy.mutable_default_share() = share_of(settings.default_share);
  for (const auto& [user, share] : settings.shares) (*policy.mutable_shares())[user] = share_of(share);
  for (const auto& [name, limit] : settings.concurrency_limits)
    (*policy.mutable_concurrency_limits())[name] = limit;
  for (const config::Queue& queue : settings.queues) *policy.add_queues() = queue_of(queue);
  for (const config::Group& group : settings.groups) *policy.add_groups() = group_of(group);
  for (const config::ListedNode& node : settings.listed_nodes) *policy.add_listed_nodes() = line_of(node);
  policy.set_default_queue(settings.default_queue);
  policy.set_max_slotless_jobs(static_cast<std::uint32_t>(settings.max_slotless_jobs));
  if (settings.periodic_interval)
    policy.set_periodic_interval_ms(Duration{*settings.periodic_interval}.count());
  policy.set_admin_group(settings.admin_group);
  policy.mutable_allowed_system_accounts()->Add(settings.allowed_system_accounts.begin(),
                                                settings.allowed_system_accounts.end());
  policy.set_max_jobs_per_owner(settings.max_jobs_per_owner);
  policy.set_max_history_jobs(settings.max_history_jobs);
  policy.set_lease_ms(Duration{settings.lease}.count());
  policy.set_interactive_idle_ms(Duration{settings.interactive_idle_limit}.count());
  policy.set_keep_completed_ms(Duration{settings.keep_completed}.count());
  return policy;
}

protocol::Node node_of(const config::Settings& settings, std::string name) {
  protocol::Node node;
  node.set_name(std::move(name));
  node.set_arch("X86_64");
  node.set_vacate_ms(Duration{settings.vacate_time}.count());
  node.set_reserved_cores(settings.reserved_cores);
  node.set_reserved_memory_mib(settings.reserved_memory_mib);
  node.set_processes_per_cpu(static_cast<std::uint32_t>(settings.processes_per_cpu));
  node.set_outsider_grace_ms(Duration{settings.outsiders.grace}.count());
  node.set_gpu_idle_ms(Duration{settings.gpu_idle_time}.count());
  for (const std::string& id : settings.gpu_ids) node.add_cards()->set_id(id);
  const std::int64_t disk = settings.disk_kib.value_or(ample_disk_kib);
  *node.mutable_resources() = with_disk(config::machine_resources(settings), disk);
  add_attributes(*node.mutable_attributes(), settings.machine_attributes);
  if (!settings.start.empty()) add_attributes(*node.mutable_attributes(), {{"Start", settings.start}});

  std::int64_t disk_left = disk;
  for (const config::Slot& declared : settings.slots) {
    protocol::Slot& slot = *node.add_slots();
    slot.set_id(static_cast<std::uint32_t>(node.slots_size()));
    slot.set_is_partitionable(declared.is_partitionable);
    // Rounded down, but not for the error of a share that was made by dividing an amount.
    const auto kib = std::min(
        static_cast<std::int64_t>(declared.disk_share * static_cast<double>(disk) + 0.01), disk_left);
    disk_left -= kib;
    *slot.mutable_resources() = with_disk(declared.resources, kib);
    if (declared.type != 0)
      add_attributes(*slot.mutable_attributes(), {{"SlotTypeID", std::to_string(declared.type)}});
    add_attributes(*slot.mutable_attributes(), declared.attributes);
  }
  return node;
}

}  // namespace roost::layout

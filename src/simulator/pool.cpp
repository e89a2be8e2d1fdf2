#include "simulator/pool.h"

#include <algorithm>
#include <array>
#include <map>

#include <fmt/core.h>

#include "ads/node_list.h"
#include "ads/slot_ads.h"
#include "layout/layout.h"

namespace roost::simulator {
namespace {

constexpr std::int64_t ample_memory_mib = std::int64_t{1} << 30;

config::Detected as_detected(const Machine& machine) {
  config::Detected detected{machine.cpus, machine.cpus, machine.memory_mib.value_or(ample_memory_mib)};
  for (std::int64_t gpu = 0; gpu < machine.gpus; ++gpu) detected.gpu_ids.push_back(std::to_string(gpu));
  return detected;
}

void add_attribute(protocol::Node& node, const std::string& name, const std::string& expression) {
  protocol::Attribute& attribute = *node.add_attributes();
  attribute.set_name(name);
  attribute.set_expression(expression);
}

protocol::Node node_of(const Machine& machine, config::Settings settings) {
  if (!settings.disk_kib) settings.disk_kib = machine.disk_kib;
  for (const config::Resource& own : machine.resources) {
    const auto is_same = [&](const auto& other) { return text::equal_ignoring_case(other.name, own.name); };
    if (std::ranges::any_of(settings.resources, is_same)) continue;
    settings.resources.push_back(own);
    if (!settings.slots.empty()) settings.slots.front().resources.push_back(own);
  }
  protocol::Node node = layout::node_of(settings, machine.name);
  for (const std::string& feature : machine.features) add_attribute(node, feature, "true");
  return node;
}

void note_surprises(const Machine& machine, const config::LoadedSettings& loaded,
                    std::set<std::string>& warnings) {
  for (const macro::Diagnostic& warning : loaded.warnings) warnings.insert(macro::render(warning));
  if (machine.is_real) return;
  const auto compare = [&](std::string_view setting, std::int64_t value,
                           std::optional<std::int64_t> described) {
    if (value == described.value_or(value)) return;
    warnings.insert(fmt::format("warning: {} is {} in the configuration, which overrides the nodes' own",
                                setting, value));
  };
  // A described node has a thread for each core.
  compare("NUM_CPUS", loaded.settings.cpus + loaded.settings.reserved_cores, machine.cpus);
  compare("MEMORY", loaded.settings.memory_mib + loaded.settings.reserved_memory_mib, machine.memory_mib);
  compare("MACHINE_RESOURCE_GPUs", std::ssize(loaded.settings.gpu_ids), machine.gpus);
}

}  // namespace

Pool make_pool(std::span<const Machine> machines, const std::string& config,
               std::set<std::string>* warnings) {
  Pool pool;
  std::map<std::array<std::int64_t, 3>, config::LoadedSettings> by_size;
  for (const Machine& machine : machines) {
    const auto [entry, is_new] =
        by_size.try_emplace({machine.cpus, machine.memory_mib.value_or(0), machine.gpus});
    config::LoadedSettings& loaded = entry->second;
    if (is_new) loaded = config::load_settings(config, as_detected(machine));
    if (is_new && warnings != nullptr) note_surprises(machine, loaded, *warnings);
    if (pool.nodes.empty()) pool.policy = layout::policy_of(loaded.settings);
    pool.nodes.push_back(node_of(machine, loaded.settings));
  }
  const ads::NodeList list{pool.policy};
  for (protocol::Node& node : pool.nodes) node = list.applied_to(std::move(node));
  return pool;
}

Machine machine_of(const protocol::Node& node) {
  const auto detected = [&](const std::string& resource) {
    const auto found =
        std::ranges::find(node.attributes(), "Detected" + resource, &protocol::Attribute::name);
    const auto amount =
        found == node.attributes().end() ? std::nullopt : text::to_number<std::int64_t>(found->expression());
    return amount.value_or(ads::amount_of(node.resources(), resource));
  };
  return {.name = node.name(),
          .cpus = detected("Cpus"),
          .gpus = detected("GPUs"),
          .memory_mib = detected("Memory"),
          .disk_kib = detected("Disk"),
          .is_real = true};
}

void liken(Pool& pool, const protocol::Node& real) {
  for (protocol::Node& node : pool.nodes) {
    node.set_arch(real.arch());
    add_attribute(node, "FileSystemDomain", classad::unparse(classad::Value{real.name()}));
    for (const protocol::Attribute& attribute : real.attributes()) {
      if (attribute.name().starts_with("OpSys")) *node.add_attributes() = attribute;
    }
  }
}

}  // namespace roost::simulator

#include "agent/node.h"

#include <sys/utsname.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <map>
#include <set>

#include <fmt/core.h>

#include "agent/roster.h"
#include "classad/expr.h"
#include "layout/layout.h"
#include "os/error.h"
#include "os/file.h"
#include "os/identity.h"
#include "os/memory.h"
#include "os/spawn.h"
#include "text/stable_hash.h"
#include "text/strings.h"

namespace roost::agent {
namespace {

std::string architecture() {
  utsname system{};
  os::check(::uname(&system), "uname");
  const std::string_view name = system.machine;
  return name == "x86_64" ? "X86_64" : std::string{name};  // HTCondor leaves the others in lower case.
}

std::map<std::string, std::string> read_os_release() {
  std::map<std::string, std::string> fields;
  if (!std::filesystem::exists("/etc/os-release")) return fields;
  const std::string file = os::read_file("/etc/os-release");
  for (const std::string_view line : text::split(file, "\n")) {
    const std::vector<std::string_view> parts = text::split(line, "=\"");
    if (parts.size() == 2) fields.emplace(parts[0], parts[1]);
  }
  return fields;
}

void add_detected_attributes(protocol::Node& node, const config::Detected& detected) {
  const auto add = [&](const char* name, const classad::Value& value) {
    protocol::Attribute& attribute = *node.add_attributes();
    attribute.set_name(name);
    attribute.set_expression(classad::unparse(value));
  };
  auto release = read_os_release();
  const std::string name = release["NAME"].substr(0, release["NAME"].find(' '));
  const std::vector<std::string_view> version = text::split(release["VERSION_ID"], ".");
  const auto part = [&](std::size_t at) {
    return at < version.size() ? text::to_number<int>(version[at]).value_or(0) : 0;
  };
  add("OpSysName", name);
  add("OpSysShortName", name);
  add("OpSysLongName", release["PRETTY_NAME"]);
  add("OpSysLegacy", "LINUX");
  add("OpSysMajorVer", part(0));
  add("OpSysVer", part(0) * 100 + part(1));
  add("OpSysAndVer", fmt::format("{}{}", name, part(0)));
  add("DetectedCpus", detected.cores);
  add("DetectedMemory", detected.memory_mib);
}

std::string make_scratch_root(const config::Settings& settings, const Home& home) {
  if (settings.execute.empty()) return home.local();
  // Several pools may be given one folder, and they number their runs alike.
  const std::uint64_t pool = text::stable_hash(os::host_name() + home.path());
  std::string root = fmt::format("{}/roost-{:08x}", settings.execute, static_cast<std::uint32_t>(pool));
  home.make_scratch_root(root);
  return root;
}

void add_hardware(protocol::Node& node, const Machine& machine) {
  std::set<std::uint32_t> numa_nodes;
  for (const hardware::Core& core : machine.cores) numa_nodes.insert(core.numa_node);
  protocol::Hardware& hardware = *node.mutable_hardware();
  hardware.set_cores(machine.detected.cores);
  hardware.set_threads(machine.detected.threads);
  hardware.set_numa_nodes(std::ssize(numa_nodes));
  hardware.set_memory_mib(machine.detected.memory_mib);
  hardware.set_gpus(std::ssize(machine.detected.gpu_ids));
}

/// The reserved ones are the first, where the kernel does most of its own work. Personal pools each begin at
/// another, or several on one machine would all pin their jobs to the same few.
void add_cores(protocol::Node& node, const config::Settings& settings, std::vector<hardware::Core> cores,
               const Home& home) {
  cores.erase(cores.begin(),
              cores.begin() + std::min<std::ptrdiff_t>(settings.reserved_cores, std::ssize(cores)));
  if (!home.is_shared() && !cores.empty()) {
    const std::size_t first = std::hash<std::string>{}(home.path()) % cores.size();
    std::ranges::rotate(cores, cores.begin() + static_cast<std::ptrdiff_t>(first));
  }
  for (const hardware::Core& core : cores) {
    for (const std::uint32_t cpu : core.cpus) {
      if (cpu == core.cpus.front() || settings.count_hyperthreads)
        node.add_cores()->set_numa_node(core.numa_node);
      node.mutable_cores()->rbegin()->add_cpus(cpu);
    }
  }
  if (settings.cpus > node.cores_size()) node.set_pinning(protocol::Node::OVERSUBSCRIBED);
  if (!settings.pins_jobs) node.set_pinning(protocol::Node::TURNED_OFF);
}

/// The kernel and the system's services need some, even if the administrator has reserved none.
std::int64_t memory_for_all_runs(std::int64_t total_mib, std::int64_t reserved_mib) {
  constexpr std::int64_t parts = 20, least_mib = 128, most_mib = 2048;
  const std::int64_t kept = std::max(reserved_mib, std::clamp(total_mib / parts, least_mib, most_mib));
  return std::max(total_mib - kept, least_mib);
}

}  // namespace

Machine detect(std::vector<hardware::Core> cores, std::vector<protocol::Card> cards) {
  Machine machine{std::move(cores), std::move(cards)};
  std::int64_t threads = 0;
  for (const hardware::Core& core : machine.cores) threads += std::ssize(core.cpus);
  machine.detected = {std::ssize(machine.cores), threads, os::total_memory_mib()};
  for (const protocol::Card& card : machine.cards) machine.detected.gpu_ids.push_back(card.uuid());
  return machine;
}

protocol::Node describe_node(config::Settings settings, const Machine& machine, const Home& home, Time now) {
  const std::string scratch_root = make_scratch_root(settings, home);
  if (!settings.disk_kib) settings.disk_kib = hardware::free_disk_kib(scratch_root);
  protocol::Node node =
      layout::node_of(settings, settings.node_name.empty() ? os::host_name() : settings.node_name);
  node.set_host_name(os::host_name());
  if (!home.is_shared()) node.set_home(home.path());
  node.set_programs(std::filesystem::path{os::sibling_program("roost-worker")}.parent_path());
  node.set_calls_socket(home.calls_socket());
  node.set_arch(architecture());
  node.set_scratch_root(scratch_root);
  node.set_up_since(to_millis(now));
  node.set_load_average(load_average());
  node.set_all_runs_memory_mib(
      memory_for_all_runs(machine.detected.memory_mib, settings.reserved_memory_mib));
  node.clear_cards();
  for (protocol::Card& card : cards_named(settings.gpu_ids, machine.cards))
    *node.add_cards() = std::move(card);
  add_hardware(node, machine);
  add_cores(node, settings, machine.cores, home);
  // The administrator's come last, and so win.
  const auto declared = std::move(*node.mutable_attributes());
  node.clear_attributes();
  add_detected_attributes(node, machine.detected);
  node.mutable_attributes()->MergeFrom(declared);
  return node;
}

double load_average() {
  double last_minute = 0;
  ::getloadavg(&last_minute, 1);
  return last_minute;
}

}  // namespace roost::agent

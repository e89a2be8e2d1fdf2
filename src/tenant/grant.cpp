#include "tenant/grant.h"

#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <optional>
#include <stdexcept>

#include <fmt/core.h>

#include "os/environment.h"
#include "os/file.h"
#include "os/memory.h"
#include "text/strings.h"

namespace roost::tenant {
namespace {

using Amount = std::optional<std::int64_t>;

/// The scheduler counts on no more than a tenth going to this and to the start together.
constexpr int length_per_margin = 30;
constexpr Duration longest_margin = std::chrono::seconds{45};

/// As much as a cluster says.
struct Stated {
  Amount cpus, memory_mib, disk_kib;
  std::string_view gpus;
  std::optional<Time> ends_at;
};

/// More than these is nonsense. Below them, no product of two overflows.
constexpr std::int64_t most_cpus = 1 << 20, most_of_anything = std::int64_t{1} << 40;

Amount positive(std::string_view text, std::int64_t most = most_of_anything) {
  const Amount number = text::to_number<std::int64_t>(text);
  return number > 0 && number <= most ? number : std::nullopt;
}

std::string_view variable(const Surroundings& surroundings, std::string_view name) {
  const auto found = surroundings.variables.find(name);
  return found == surroundings.variables.end() ? std::string_view{} : found->second;
}

/// A literal's text, without quotes, from an ad that has an attribute on each line.
std::string_view attribute(std::string_view ad, std::string_view name) {
  for (const std::string_view line : text::split(ad, "\n")) {
    const std::vector<std::string_view> parts = text::split(line, "=\"");
    if (parts.size() == 2 && text::equal_ignoring_case(parts[0], name)) return parts[1];
  }
  return {};
}

std::int64_t count_of(std::string_view ids) { return std::ssize(text::split(ids)); }

/// The variables are those of sbatch(1).
Stated stated_by_slurm(const Surroundings& surroundings) {
  const auto value = [&](std::string_view name) { return variable(surroundings, name); };
  Stated stated{.cpus = positive(value("SLURM_CPUS_ON_NODE"), most_cpus)};
  // Without any, a list of cards is the submitter's own, which sbatch has exported.
  if (positive(value("SLURM_GPUS_ON_NODE")) || !value("SLURM_JOB_GPUS").empty()) {
    // The last counts the machine's cards, and the others those that our cgroup can open.
    for (const char* name :
         {"CUDA_VISIBLE_DEVICES", "ROCR_VISIBLE_DEVICES", "GPU_DEVICE_ORDINAL", "SLURM_JOB_GPUS"}) {
      if (stated.gpus.empty()) stated.gpus = value(name);
    }
  }
  const Amount per_cpu = positive(value("SLURM_MEM_PER_CPU")), per_gpu = positive(value("SLURM_MEM_PER_GPU"));
  if (per_cpu && stated.cpus) stated.memory_mib = *per_cpu * *stated.cpus;
  if (per_gpu && !stated.gpus.empty()) stated.memory_mib = *per_gpu * count_of(stated.gpus);
  if (const Amount per_node = positive(value("SLURM_MEM_PER_NODE"))) stated.memory_mib = per_node;
  if (value("SLURM_MEM_PER_NODE") == "0") stated.memory_mib = surroundings.allowed_memory_mib;
  if (const Amount end = positive(value("SLURM_JOB_END_TIME")))
    stated.ends_at = Time{std::chrono::seconds{*end}};
  return stated;
}

Stated stated_by_htcondor(const Surroundings& surroundings) {
  const auto value = [&](std::string_view name) { return attribute(surroundings.machine_ad, name); };
  Stated stated{.cpus = positive(value("Cpus"), most_cpus),
                .memory_mib = positive(value("Memory")),
                .disk_kib = positive(value("Disk")),
                .gpus = value("AssignedGPUs")};
  // The same cards, by names that CUDA knows. With none assigned, it holds a number that no card has.
  if (const std::string_view visible = variable(surroundings, "CUDA_VISIBLE_DEVICES");
      count_of(visible) == count_of(stated.gpus))
    stated.gpus = visible;
  return stated;
}

/// Where a cluster does not hand out memory, we leave its other jobs their part.
std::int64_t unstated_memory_mib(const Surroundings& surroundings, std::int64_t cpus) {
  return std::min(surroundings.allowed_memory_mib,
                  surroundings.memory_mib * cpus / std::max(surroundings.threads, cpus));
}

std::set<std::uint32_t> own_affinity() {
  std::set<std::uint32_t> cpus;
  cpu_set_t mask;
  if (::sched_getaffinity(0, sizeof mask, &mask) != 0) return cpus;
  for (std::uint32_t cpu = 0; cpu < CPU_SETSIZE; ++cpu) {
    if (CPU_ISSET(cpu, &mask)) cpus.insert(cpu);
  }
  return cpus;
}

}  // namespace

Surroundings Surroundings::of_this_process() {
  Surroundings found{.affinity = own_affinity(),
                     .threads = ::sysconf(_SC_NPROCESSORS_ONLN),
                     .memory_mib = std::int64_t{::sysconf(_SC_PHYS_PAGES)} * ::sysconf(_SC_PAGESIZE) >> 20,
                     .allowed_memory_mib = os::total_memory_mib(),
                     .now = current_time()};
  for (const std::string& entry : os::whole_environment()) {
    if (const std::size_t sign = entry.find('='); sign != std::string::npos)
      found.variables.emplace(entry.substr(0, sign), entry.substr(sign + 1));
  }
  if (const std::string ad = os::variable("_CONDOR_MACHINE_AD"); ::access(ad.c_str(), R_OK) == 0)
    found.machine_ad = os::read_file(ad);
  return found;
}

Grant read_grant(const protocol::Ticket& ticket, const Surroundings& surroundings) {
  const protocol::Shape& asked = ticket.shape();
  const Stated stated = ticket.engine() == protocol::Outlet::SLURM ? stated_by_slurm(surroundings)
                                                                   : stated_by_htcondor(surroundings);
  Grant grant{.cpus = stated.cpus.value_or(asked.cpus())};
  grant.memory_mib = stated.memory_mib.value_or(
      asked.memory_mib() > 0 ? asked.memory_mib() : unstated_memory_mib(surroundings, grant.cpus));
  // Unasked, HTCondor states the size of the agent, and holds no job to it. We take up a part in any case.
  grant.disk_kib = std::min(asked.disk_kib(), stated.disk_kib.value_or(asked.disk_kib()));
  for (const std::string_view id : text::split(stated.gpus)) grant.gpus.emplace_back(id);
  if (asked.gpus() > 0 && grant.gpus.empty())
    throw std::runtime_error{"the cluster has started the allocation without naming any GPU for it"};
  if (std::ssize(surroundings.affinity) == grant.cpus && grant.cpus < surroundings.threads)
    grant.own_cpus = surroundings.affinity;

  grant.ends_at = stated.ends_at.value_or(surroundings.now + Duration{asked.time_ms()});
  const Duration length = std::max(grant.ends_at - surroundings.now, Duration{});
  grant.jobs_end_at = grant.ends_at - std::min(length / length_per_margin, longest_margin);
  return grant;
}

std::string settings_for(const Grant& grant, std::string_view node_name) {
  // Clusters count hardware threads as CPUs. Other people's processes are the cluster's business.
  return fmt::format(
      "NODE_NAME = {}\n"
      "NUM_CPUS = {}\n"
      "COUNT_HYPERTHREAD_CPUS = true\n"
      "MEMORY = {}\n"
      "DISK = {}\n"
      "MACHINE_RESOURCE_GPUs = {}\n"
      "COUNT_OUTSIDERS = false\n",
      node_name, grant.cpus, grant.memory_mib, grant.disk_kib > 0 ? std::to_string(grant.disk_kib) : "",
      grant.gpus.empty() ? "0" : fmt::format("\"{}\"", text::join(grant.gpus, ", ")));
}

void fit_to_grant(protocol::Node& node, const Grant& grant) {
  auto& cores = *node.mutable_cores();
  const auto is_others = [&](const protocol::Core& core) { return !grant.own_cpus.contains(core.cpus(0)); };
  cores.erase(std::remove_if(cores.begin(), cores.end(), is_others), cores.end());
  node.set_pinning(cores.size() == grant.cpus ? protocol::Node::PINNED : protocol::Node::TURNED_OFF);
  node.set_all_runs_memory_mib(grant.memory_mib);
  node.mutable_tenancy()->set_ends_at(to_millis(grant.jobs_end_at));
}

}  // namespace roost::tenant

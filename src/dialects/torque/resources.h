#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "dialects/posix/request.h"

namespace roost::torque {

/// What -l has said: values as they were typed, by name in lower case.
using ResourceList = std::map<std::string, std::string, std::less<>>;

/// Adds "nodes=2:ppn=4,mem=1gb". What it names replaces what was there, and an empty value says nothing.
void add_resources(ResourceList& resources, std::string_view list);

/// To and from attribute::resource_list.
std::string to_label(const ResourceList& resources);
ResourceList from_label(std::string_view label);

/// A resource list in roost's terms.
struct Booking {
  posix::Needs needs;
  bool is_exclusive = false;
  /// PBS Pro's mpiprocs and ompthreads.
  std::optional<std::int64_t> ranks_per_node, threads;
  std::optional<std::int64_t> cpu_seconds, process_cpu_seconds, nice;
  /// Licences that the pool counts, as `concurrency_limits` lists them.
  std::vector<std::string> limits;
  std::string prologue, epilogue;
};

/// Expressions for what Torque can ask, and roost has no request for.
namespace clause {
inline constexpr std::string_view all_cores = "TARGET.TotalSlotCpus";
inline constexpr std::string_view is_past_cpu_time = "RemoteUserCpu + RemoteSysCpu > PbsCpuSeconds";
inline constexpr std::string_view would_run_again =
    R"(PbsRerunable =?= "n" && JobStatus == 1 && NumJobStarts > 0)";
}  // namespace clause

/// `known` has the nodes and cores of a job that exists, which an amount for each may rest on. Throws
/// UsageError for what cannot be read or honoured, and warns of what has no effect.
Booking book(const ResourceList& resources, const protocol::PoolInfo& pool, const posix::Needs& known = {});

/// The full name of the node that is called so, with or without its domain.
std::optional<std::string> node_named(const protocol::PoolInfo& pool, std::string_view name);

}  // namespace roost::torque

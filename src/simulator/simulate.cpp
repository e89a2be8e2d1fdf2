#include "simulator/simulate.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <filesystem>

#include <fmt/core.h>

#include "os/error.h"
#include "os/file.h"
#include "simulator/chart.h"
#include "simulator/history.h"
#include "simulator/pool.h"
#include "simulator/report.h"
#include "simulator/swf.h"

namespace roost::simulator {
namespace {

namespace fs = std::filesystem;
using cli::Arguments;

struct Scenario {
  Pool pool;
  Workload workload;
};

protocol::Policy::Order order_of(std::string_view policy) {
  if (text::equal_ignoring_case(policy, "default")) return protocol::Policy::FAIR_SHARE;
  if (text::equal_ignoring_case(policy, "fcfs")) return protocol::Policy::FCFS;
  if (text::equal_ignoring_case(policy, "easy")) return protocol::Policy::EASY;
  throw cli::bad_value("policy", policy, "fcfs, easy or default");
}

Machine one_machine(std::int64_t cpus) {
  MachineList list;
  list.add_line(fmt::format("node cpus={}", cpus));
  return list.machines().front();
}

/// None if the flags describe none.
std::vector<Machine> described_machines(const Arguments& arguments) {
  arguments.forbid_together("cpus", "nodes");
  arguments.forbid_together("cpus", "node");
  if (const auto cpus = arguments.number("cpus", 1)) return {one_machine(*cpus)};
  MachineList list;
  for (const auto& [flag, value] : arguments.uses()) {
    if (flag == "nodes") list.add_file(std::string{value});
    if (flag != "node") continue;
    if (text::trim(value).empty()) throw cli::bad_value(flag, value, "a line such as 'n[1-4] cpus=8'");
    list.add_line(value);
  }
  return list.machines();
}

Pool configured_pool(std::span<const Machine> machines, const Arguments& arguments) {
  std::string config;
  if (const auto path = arguments.value("config")) {
    // A pool may do without its file, but one that is named must be there.
    config = *path;
    os::check(::access(config.c_str(), R_OK), "read", config);
    config = fs::absolute(config);
  }
  std::set<std::string> warnings;
  Pool pool = make_pool(machines, config, &warnings);
  for (const std::string& warning : warnings) fmt::print(stderr, "{}\n", warning);
  return pool;
}

Scenario from_log(const Arguments& arguments) {
  const std::string path{arguments.operands().front()};
  std::vector<Machine> machines = described_machines(arguments);
  Log log = read_swf(
      path, std::ranges::any_of(machines, [](const Machine& each) { return each.memory_mib.has_value(); }));
  if (log.workload.jobs.empty() && log.workload.dropped.empty()) {
    throw std::runtime_error{fmt::format("there is no job in {}", cli::quote(path))};
  }
  if (machines.empty()) {
    if (!log.cpus)
      throw arguments.misuse("the log's header has no MaxProcs or MaxNodes; give --cpus or --nodes");
    machines = {one_machine(*log.cpus)};
  }
  return {configured_pool(machines, arguments), std::move(log.workload)};
}

/// What the flags leave open is as in the real pool.
Scenario from_history(const Arguments& arguments) {
  std::vector<Machine> machines = described_machines(arguments);
  client::Pool real;
  const protocol::PoolInfo info = real.describe();
  Pool pool;
  if (machines.empty() && !arguments.has("config")) {
    for (const auto& status : info.nodes()) pool.nodes.emplace_back(status.node()).set_load_average(0);
  } else {
    if (machines.empty()) {
      for (const auto& status : info.nodes()) machines.push_back(machine_of(status.node()));
    }
    pool = configured_pool(machines, arguments);
    if (!info.nodes().empty()) liken(pool, info.nodes(0).node());
  }
  if (!arguments.has("config")) pool.policy = info.policy();
  Workload workload = read_history(real, pool);
  if (workload.jobs.empty()) throw std::runtime_error{"this pool has no finished job that ran"};
  return {std::move(pool), std::move(workload)};
}

/// Finds out before a long replay whether its results can be kept, and that they would destroy nothing.
void check_outputs(const Arguments& arguments) {
  std::vector<fs::path> taken{arguments.operands().begin(), arguments.operands().end()};
  for (const auto& [flag, value] : arguments.uses()) {
    if (flag == "nodes" || flag == "config") taken.emplace_back(value);
  }
  int on_standard_output = arguments.has("json") ? 1 : 0;
  for (const std::string_view flag : {"jobs-csv", "svg"}) {
    const auto path = arguments.value(flag);
    if (!path) continue;
    if (path == "-") {
      if (++on_standard_output > 1) throw arguments.misuse("only one result can go to standard output");
      continue;
    }
    const fs::path file{*path};
    if (file.empty() || fs::is_directory(file)) throw cli::bad_value(flag, *path, "the name of a file");
    const fs::path folder = fs::absolute(file).parent_path();
    os::check(::access((fs::exists(file) ? file : folder).c_str(), W_OK), "write", *path);
    for (const fs::path& other : taken) {
      std::error_code is_absent;
      if (file.lexically_normal() == other.lexically_normal() || fs::equivalent(file, other, is_absent)) {
        throw arguments.misuse(fmt::format("--{} would overwrite {}", flag, cli::quote(other.string())));
      }
    }
    taken.push_back(file);
  }
}

void save(std::string_view name, std::string_view content) {
  if (name == "-") return os::write_all(STDOUT_FILENO, content);
  const std::string path{name};
  const os::File file{path, O_WRONLY | O_CREAT | O_TRUNC, 0666};
  try {
    os::write_all(file.fd(), content, path);
  } catch (const std::system_error&) {
    // Half of a table would pass for a whole one.
    if (fs::is_regular_file(fs::symlink_status(path))) fs::remove(path);
    throw;
  }
}

}  // namespace

int simulate(const Arguments& arguments) {
  if (arguments.operands().size() + (arguments.has("history") ? 1 : 0) != 1) {
    throw arguments.misuse("name one log to replay, or else give --history");
  }
  const std::string policy{arguments.value("policy").value_or("default")};
  const protocol::Policy::Order order = order_of(policy);
  check_outputs(arguments);

  auto [pool, workload] = arguments.has("history") ? from_history(arguments) : from_log(arguments);
  pool.policy.set_order(order);
  pool.policy.set_first_fit(arguments.has("first-fit"));
  const Outcome outcome = replay(workload, pool);
  const Report report{text::lower(policy), pool, outcome};

  const auto csv = arguments.value("jobs-csv"), svg = arguments.value("svg");
  if (csv) save(*csv, report.jobs_csv());
  if (svg) save(*svg, draw_chart(report));
  term::Output out{csv == "-" || svg == "-" ? STDERR_FILENO : STDOUT_FILENO};
  if (arguments.has("json")) {
    out.line(report.json());
  } else {
    report.print(out);
  }
  out.flush();
  return 0;
}

}  // namespace roost::simulator

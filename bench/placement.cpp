// What the default placement gains over first fit, on two modelled workloads. docs/simulate.md states the
// models. The same seeds give the same figures on any machine.
#include <algorithm>
#include <array>
#include <cmath>
#include <random>

#include <fmt/core.h>

#include "classad/parser.h"
#include "simulator/figures.h"
#include "simulator/pool.h"

namespace {

using namespace roost;
using namespace roost::simulator;

constexpr int seeds = 10;
constexpr double hour = 3600, day = 24 * hour;

/// The standard library's distributions differ between its makers.
class Random {
 public:
  explicit Random(int seed) : engine_{static_cast<std::uint64_t>(seed)} {}
  double between(double low, double high) {
    return low + (high - low) * std::ldexp(static_cast<double>(engine_() >> 11), -53);
  }
  double exponential(double mean) { return -mean * std::log(1 - between(0, 1)); }

 private:
  std::mt19937_64 engine_;
};

/// Sets of alike jobs, which arrive at random.
struct Stream {
  std::string program;
  std::string ad;
  double sets_a_day;
  int largest_set;
  double shortest, longest;
};

Workload generate(std::span<const Stream> streams, double days, int seed) {
  Random random{seed};
  const auto duration = [](double seconds) { return std::chrono::seconds{std::llround(seconds)}; };
  Workload workload;
  for (const Stream& stream : streams) {
    const auto ad = std::make_shared<const classad::Ad>(classad::parse_bracketed_ads(stream.ad).at(0));
    for (double at = 0; (at += random.exponential(day / stream.sets_a_day)) < days * day;) {
      const auto count = static_cast<std::uint32_t>(random.between(1, stream.largest_set + 1));
      const std::string owner = fmt::format("{}{}", stream.program, static_cast<int>(random.between(0, 2)));
      for (std::uint32_t proc = 0; proc < count; ++proc) {
        workload.jobs.push_back({.id = {0, proc},
                                 .origin = {owner, 0, count > 1, stream.program},
                                 .ad = ad,
                                 .submitted = Time{duration(at)},
                                 .run_time = duration(random.between(stream.shortest, stream.longest))});
      }
    }
  }
  SetId set = 0;
  std::ranges::stable_sort(workload.jobs, {}, &Job::submitted);
  for (Job& job : workload.jobs) job.origin.set = job.id.set = job.id.proc == 0 ? ++set : set;
  return workload;
}

/// The rate at which a stream keeps this many jobs running, on average.
Stream offering(double jobs, Stream stream) {
  const double mean_set = (1 + stream.largest_set) / 2.0, mean_time = (stream.shortest + stream.longest) / 2;
  stream.sets_a_day = jobs * day / (mean_set * mean_time);
  return stream;
}

Pool pool_of(std::initializer_list<std::string_view> lines, bool first_fit) {
  MachineList list;
  for (const std::string_view line : lines) list.add_line(line);
  Pool pool = make_pool(list.machines());
  pool.policy.set_first_fit(first_fit);
  return pool;
}

/// A figure for each seed.
struct Series {
  std::array<double, seeds> values{};

  double mean() const {
    double sum = 0;
    for (const double value : values) sum += value;
    return sum / seeds;
  }
  /// "-12% (-20 to -3)": the change in the mean, and the least and the greatest for one seed.
  std::string against(const Series& base) const {
    std::array<double, seeds> changes{};
    const auto change = [](double to, double from) { return to == from ? 0 : 100 * (to / from - 1); };
    std::ranges::transform(values, base.values, changes.begin(), change);
    return fmt::format("{:+.0f}% ({:+.0f} to {:+.0f})", change(mean(), base.mean()),
                       std::ranges::min(changes), std::ranges::max(changes));
  }
};

/// Over the runs of one program, or of all.
template <typename Measure>
double mean_hours(const Outcome& outcome, std::string_view program, const Measure& measure) {
  double sum = 0, count = 0;
  for (const Run& run : outcome.runs) {
    if (!program.empty() && run.job->origin.program != program) continue;
    sum += in_seconds(measure(run)) / hour;
    ++count;
  }
  return sum / count;
}

// Mixing kinds of work.

using Intensities = std::array<double, 3>;

Intensities intensities(std::string_view program) {
  if (program == "cpu") return {90, 0, 10};
  return program == "gpu" ? Intensities{20, 90, 10} : Intensities{20, 0, 90};
}

/// A job divides its time among CPU, GPU and I/O as its intensities do. Each part stretches by the factor by
/// which the node's jobs together ask for more of that than there is.
Pace contention(double io_capacity) {
  return
      [capacity = Intensities{800, 200, io_capacity}](const Job& job, std::span<const Job* const> on_node) {
        const Intensities own = intensities(job.origin.program);
        double alone = 0, together = 0;
        for (std::size_t part = 0; part < own.size(); ++part) {
          double demand = 0;
          for (const Job* other : on_node) demand += intensities(other->origin.program).at(part);
          alone += own.at(part);
          together += own.at(part) * std::max(1.0, demand / capacity.at(part));
        }
        return alone / together;
      };
}

Series turnaround(double load, double io_capacity, bool first_fit, bool states_intensities) {
  const auto stream = [&](const std::string& program, double share) {
    const auto [cpu, gpu, io] = intensities(program);
    const std::string stated =
        fmt::format("CpuIntensity = {}; GpuIntensity = {}; IOIntensity = {}", cpu, gpu, io);
    const std::string ad =
        fmt::format("[RequestGPUs = {}; {}]", gpu > 0 ? 1 : 0, states_intensities ? stated : "");
    return offering(256 * load * share, {program, ad, 0, 16, 1 * day, 3 * day});
  };
  const std::array streams = {stream("cpu", 0.5), stream("gpu", 0.2), stream("io", 0.3)};
  const Pool pool = pool_of({"n[01-32] cpus=8 gpus=2"}, first_fit);
  Series hours;
  for (int seed = 0; seed < seeds; ++seed) {
    const Workload workload = generate(streams, 30, seed);
    hours.values.at(seed) = mean_hours(replay(workload, pool, contention(io_capacity)), {},
                                       [](const Run& run) { return run.end - run.ready; });
  }
  return hours;
}

void report_mixing() {
  fmt::print(
      "Mixing kinds of work: mean hours from submit to end\n\n"
      "| Load | I/O capacity | First fit | Default | Change | Default, no intensities | Change |\n"
      "|---|---|---|---|---|---|---|\n");
  for (const double load : {0.5, 0.8}) {
    for (const double capacity : {200, 300, 800}) {
      const Series first = turnaround(load, capacity, true, true),
                   told = turnaround(load, capacity, false, true),
                   untold = turnaround(load, capacity, false, false);
      fmt::print("| {:.0f}% | {} | {:.1f} | {:.1f} | {} | {:.1f} | {} |\n", 100 * load, capacity,
                 first.mean(), told.mean(), told.against(first), untold.mean(), untold.against(first));
    }
  }
}

// GPU nodes last.

struct Waits {
  Series gpu, other;
};

Waits waits(double load, const Pool& pool) {
  const std::array streams = {
      offering(4, {"gpu", "[RequestGPUs = 1]", 0, 2, 1 * hour, 7 * hour}),
      offering(32 * load - 4, {"other", "[RequestCpus = 1]", 0, 8, 1 * hour, 7 * hour})};
  Waits hours;
  for (int seed = 0; seed < seeds; ++seed) {
    const Workload workload = generate(streams, 30, seed);
    const Outcome outcome = replay(workload, pool);
    hours.gpu.values.at(seed) = mean_hours(outcome, "gpu", std::mem_fn(&Run::wait));
    hours.other.values.at(seed) = mean_hours(outcome, "other", std::mem_fn(&Run::wait));
  }
  return hours;
}

void report_gpu_nodes() {
  fmt::print(
      "GPU nodes last: mean minutes of waiting\n\n"
      "| Load | Placement | GPU jobs | Change | Other jobs | Change |\n|---|---|---|---|---|---|\n");
  // First fit goes by the nodes' names.
  const std::initializer_list<std::string_view> gpus_first = {"a[1-4] cpus=4 gpus=2", "b[1-4] cpus=4"},
                                                alternating = {"n[1,3,5,7] cpus=4 gpus=2",
                                                               "n[2,4,6,8] cpus=4"},
                                                gpus_last = {"a[1-4] cpus=4", "b[1-4] cpus=4 gpus=2"};
  Pool keeping = pool_of(alternating, false);
  keeping.policy.set_cores_kept_per_gpu(1);
  const std::array<std::pair<std::string_view, Pool>, 5> placements = {{
      {"First fit, nodes alternating", pool_of(alternating, true)},
      {"First fit, GPU nodes first", pool_of(gpus_first, true)},
      {"First fit, GPU nodes last", pool_of(gpus_last, true)},
      {"Default", pool_of(alternating, false)},
      {"Default, `CORES_KEPT_PER_GPU = 1`", keeping},
  }};
  for (const double load : {0.5, 0.8}) {
    const Waits base = waits(load, placements.front().second);
    for (const auto& [name, pool] : placements) {
      const auto [gpu, other] = waits(load, pool);
      const bool is_base = name == placements.front().first;
      fmt::print("| {:.0f}% | {} | {:.1f} | {} | {:.1f} | {} |\n", 100 * load, name, 60 * gpu.mean(),
                 is_base ? "" : gpu.against(base.gpu), 60 * other.mean(),
                 is_base ? "" : other.against(base.other));
    }
  }
}

}  // namespace

int main() {
  report_mixing();
  fmt::print("\n");
  report_gpu_nodes();
}

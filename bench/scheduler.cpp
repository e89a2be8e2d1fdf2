// How fast the scheduler places jobs on 1,000 nodes. bench/scheduler builds this optimised and runs it.
#include "scheduler/scheduler.h"

#include <algorithm>
#include <array>
#include <chrono>
#include <ctime>
#include <queue>
#include <random>
#include <string_view>

#include <fmt/core.h>

#include "ads/gangs.h"
#include "ads/job_ads.h"
#include "ads/slot_ads.h"
#include "submit/command_set.h"

namespace {

using namespace roost;
using namespace std::chrono_literals;

constexpr int node_count = 1000, cores_per_node = 32, groups = 100, jobs_per_group = 10'000,
              unlike_jobs = 10'000;
constexpr double target_per_second = 20'000;
constexpr double most_seconds_for_an_idle_pass = 1e-6;

/// Every tenth has GPUs.
std::vector<protocol::Node> make_nodes() {
  std::vector<protocol::Node> nodes(node_count);
  for (int number = 0; number < node_count; ++number) {
    protocol::Node& node = nodes[number];
    node.set_name(fmt::format("node{:04}", number));
    node.set_arch("X86_64");
    const int cards = number % 10 == 0 ? 4 : 0;
    for (const auto& [name, amount] :
         {std::pair{"Cpus", cores_per_node}, {"Memory", 131'072}, {"Disk", 1'000'000'000}, {"GPUs", cards}}) {
      protocol::Resource& resource = *node.add_resources();
      resource.set_name(name);
      resource.set_amount(amount);
    }
    for (int card = 0; card < cards; ++card) node.mutable_resources(3)->add_ids(std::to_string(card));
    *node.add_slots() = ads::whole_slot(node);
  }
  return nodes;
}

/// The ad that a submit file gives, with the clauses that condor_submit adds to its requirements. The kinds
/// differ in width; some want a GPU, state a limit, or leave their memory to the default.
classad::Ad make_job(int kind) {
  constexpr std::array widths{1, 1, 1, 1, 2, 2, 4, 8, 16};
  const int cpus = widths.at(kind % widths.size());
  submit::CommandSet file{.program = "/bin/true"};
  file.commands = {{"requirements", R"((TARGET.Arch == "X86_64") && (TARGET.OpSys == "LINUX"))"},
                   {"should_transfer_files", "yes"},
                   {"request_cpus", std::to_string(cpus)}};
  if (kind % 4 != 0)
    file.commands.push_back({"request_memory", std::to_string(cpus * (1 + kind % 5) * 1000)});
  if (kind % 20 == 7) file.commands.push_back({"request_gpus", "1"});
  if (kind % 3 == 0) file.commands.push_back({"allowed_job_duration", "7200"});
  protocol::SetInfo set;
  set.set_id(kind + 1);
  return ads::JobAds{set, std::make_shared<protocol::Submission>(submit::to_submission(file))}.ad(0, {});
}

/// Of the processor's time. The scheduler waits for nothing, so on a quiet machine that is the clock's too.
template <typename Work>
double seconds_for(const Work& work) {
  const std::clock_t began = std::clock();
  work();
  return static_cast<double>(std::clock() - began) / CLOCKS_PER_SEC;
}

/// Jobs take from one minute to two hours.
class Pool {
 public:
  void submit(SetId set, std::uint32_t count, const classad::Ad& job) {
    scheduler_.add_waiting(
        {{set, 0}, count, {fmt::format("user{}", set % groups), set, count > 1, "simulate"}, now_}, job,
        now_);
  }
  void pass() {
    for (const scheduler::Placement& placement : scheduler_.plan(now_)) {
      endings_.emplace(now_ + 1min + Duration{random_() % Duration{119min}.count()}, placement.job);
      ++placed_;
    }
  }
  void end_one_job() {
    const auto [time, job] = endings_.top();
    endings_.pop();
    scheduler_.end(job, now_ = time, true);
  }
  std::uint64_t placed() const { return placed_; }

 private:
  using Ending = std::pair<Time, JobId>;

  scheduler::Scheduler scheduler_{{}, make_nodes()};
  Time now_ = from_millis(1'800'000'000'000);
  std::priority_queue<Ending, std::vector<Ending>, std::greater<>> endings_;
  std::mt19937_64 random_{1};  // NOLINT(bugprone-random-generator-seed): runs must repeat.
  std::uint64_t placed_ = 0;
};

/// Prints and returns the placements a second.
template <typename Work>
double rate(std::string_view name, const Pool& pool, const Work& work) {
  const std::uint64_t before = pool.placed();
  const double seconds = seconds_for(work);
  const std::uint64_t placed = pool.placed() - before;
  const double per_second = static_cast<double>(placed) / seconds;
  fmt::print("  {:<34}{:>9.0f} placements a second ({} in {:.2f} s)\n", name, per_second, placed, seconds);
  return per_second;
}

double steady_rate(Pool& pool, int ends) {
  return rate("one job ends, one pass", pool, [&] {
    for (int ended = 0; ended < ends; ++ended) {
      pool.end_one_job();
      pool.pass();
    }
  });
}

bool many_alike_jobs() {
  fmt::print("{} nodes of {} cores; {} waiting jobs in {} groups, of as many users\n", node_count,
             cores_per_node, groups * jobs_per_group, groups);
  Pool pool;
  for (int group = 0; group < groups; ++group) pool.submit(group + 1, jobs_per_group, make_job(group));
  const double filling = rate("filling the empty pool", pool, [&] { pool.pass(); });
  const double steady = steady_rate(pool, 50'000);
  constexpr int passes = 1'000'000;
  const double idle = seconds_for([&] {
                        for (int pass = 0; pass < passes; ++pass) pool.pass();
                      }) /
                      passes;
  fmt::print("  {:<34}{:>9.0f} ns\n", "a pass in which nothing changed", idle * 1e9);
  return std::min(filling, steady) >= target_per_second && idle <= most_seconds_for_an_idle_pass;
}

void jobs_that_all_differ() {
  fmt::print("The same nodes; {} jobs that all differ\n", unlike_jobs);
  std::vector<classad::Ad> jobs;
  jobs.reserve(groups);
  for (int kind = 0; kind < groups; ++kind) jobs.push_back(make_job(kind));
  const auto submit_all = [&](Pool& pool, SetId first) {
    for (int number = 0; number < unlike_jobs; ++number) {
      classad::Ad& job = jobs[number % 97];
      job.set("RequestDisk", 1000 + number);
      pool.submit(first + number, 1, job);
    }
  };
  Pool pool;
  const double sorting = seconds_for([&] { submit_all(pool, 1); });
  fmt::print("  {:<34}{:>9.0f} jobs a second\n", "putting them in line", unlike_jobs / sorting);
  rate("filling the empty pool", pool, [&] { pool.pass(); });
  submit_all(pool, unlike_jobs + 1);
  pool.pass();
  steady_rate(pool, 1000);
}

/// Of 2 to 256 slots, and every other one on different nodes.
void gangs_among_lone_jobs() {
  fmt::print("The same nodes and groups; every fifth is of gangs\n");
  Pool pool;
  for (int group = 0; group < groups; ++group) {
    classad::Ad job = make_job(group);
    if (group % 5 == 0) {
      job.set("JobUniverse", 11);
      job.set(ads::gang_size, 2 << (group % 8));
      job.set(ads::gang_is_spread, group % 10 == 0);
    }
    pool.submit(group + 1, jobs_per_group, job);
  }
  rate("filling the empty pool", pool, [&] { pool.pass(); });
  steady_rate(pool, 5000);
}

/// Each change of a node takes one.
void a_new_scheduler() {
  std::vector<protocol::Node> nodes = make_nodes();
  const double seconds = seconds_for([&] { const scheduler::Scheduler fresh{{}, std::move(nodes)}; });
  fmt::print("A new scheduler for the same nodes takes {:.1f} ms\n", seconds * 1000);
}

}  // namespace

int main() {
  const bool is_fast_enough = many_alike_jobs();
  jobs_that_all_differ();
  gangs_among_lone_jobs();
  a_new_scheduler();
  fmt::print("The target of {:.0f} a second with {} groups is {}.\n", target_per_second, groups,
             is_fast_enough ? "met" : "MISSED");
  return is_fast_enough ? 0 : 1;
}

// A cluster under random work and faults. ROOST_SEEDS=N sets how many are tried, and ROOST_SEED=N replays one
// and tells its story.
#include <fmt/core.h>
#include <gtest/gtest.h>

#include "controller/audit.h"
#include "controller/simulated_cluster.h"
#include "protocol/phases.h"

namespace roost::controller {
namespace {

using namespace std::chrono_literals;
using protocol::Act;

constexpr int steps = 150;
constexpr Duration lease = SimulatedCluster::lease, longest_run = 2 * lease;

std::vector<protocol::Node> members(int count) {
  std::vector<protocol::Node> nodes;
  for (int number = 1; number <= count; ++number) nodes.push_back(test::node(fmt::format("n{}", number), 4));
  return nodes;
}

class ClusterSimulation {
 public:
  explicit ClusterSimulation(std::uint64_t seed)
      : dice_{seed}, nodes_{members(dice_.between(2, 5))}, cluster_{nodes_, seed} {
    cluster_.run_time = [](JobId job, std::uint32_t rank) {
      return test::Dice{job.set * 1000 + job.proc * 10 + rank}.between(1, longest_run / 1s) * 1s;
    };
  }

  void run() {
    for (int step = 0; step < steps; ++step) {
      take_step();
      const Duration pause = dice_.pick<Duration>({250ms, 250ms, 500ms, 1s, 3s, 10s, 30s});
      cluster_.pass(pause);
      elapsed_ += pause;
    }
    mend_everything();
    check_outcomes();
  }

 private:
  void tell(const std::string& event) const {
    if (std::getenv("ROOST_SEED") != nullptr) fmt::print("{:>8}ms {}\n", elapsed_.count(), event);
  }

  void take_step() {
    const int roll = dice_.between(1, 100);
    if (roll <= 22 || jobs_.empty()) return submit();
    if (roll <= 32) return command();
    if (roll <= 44) return trouble_the_controller();
    trouble(dice_.pick(nodes_).name());
  }

  void submit() {
    SimulatedCluster::Lines lines{{"request_cpus", std::to_string(dice_.between(1, 3))}};
    if (dice_.one_in(6)) lines.push_back({"job_lease_duration", std::to_string(2 * lease / 1s)});
    if (dice_.one_in(3)) {
      lines.push_back({"universe", "parallel"});
      lines.push_back({"machine_count", std::to_string(dice_.between(2, static_cast<int>(nodes_.size())))});
      if (dice_.one_in(2)) lines.push_back({"+OnDistinctNodes", "true"});
    } else if (dice_.one_in(8)) {
      lines = {{"universe", "local"}};
    }
    const std::uint32_t count = dice_.between(1, 2);
    const std::string from = dice_.pick(nodes_).name();
    const SetId set = cluster_.submit(count, lines, from);
    std::string story = fmt::format("{} submits set {} of {}:", from, set, count);
    for (const auto& [name, text] : lines) story += fmt::format(" {}={}", name, text);
    tell(story);
    for (std::uint32_t proc = 0; proc < count; ++proc) jobs_.push_back({set, proc});
  }

  void command() {
    const JobId job = dice_.pick(jobs_);
    const auto verb = dice_.pick<Act::Verb>({Act::HOLD, Act::RELEASE, Act::RELEASE, Act::CANCEL});
    tell(fmt::format("{} {}", Act::Verb_Name(verb), to_string(job)));
    if (verb == Act::CANCEL) cancelled_.insert(job);
    cluster_.act(verb, job);
  }

  void trouble_the_controller() {
    const int roll = dice_.between(1, 4);
    if (roll == 1) {
      tell("the controller crashes");
      cluster_.crash();
    } else if (roll <= 3) {
      tell(fmt::format("the controller will crash {} its next commit", roll == 2 ? "after" : "before"));
      cluster_.crash_in_next_commit(roll == 2);
    } else if (elapsed_ >= calendar_set_at_ + 2 * lease) {
      const Duration step = dice_.between(-3, 3) * 1h;
      tell(fmt::format("the controller's calendar moves by {} h", step / 1h));
      cluster_.set_calendar_forward(step);
      calendar_set_at_ = elapsed_;
    }
  }

  void trouble(const std::string& node) {
    const auto event = dice_.pick<std::string>(
        {"is cut off", "is cut off", "is mended", "is mended", "is mended", "is mended", "loses its pipe",
         "gets a slow link", "repeats itself", "repeats itself", "gets a wrong clock", "reboots",
         "loses power", "is declared dead", "cannot make scratch folders"});
    tell(node + ' ' + event);
    SimulatedCluster::Conditions& conditions = cluster_.at(node);
    if (event == "is cut off") conditions.is_cut_off = true;
    if (event == "is mended") mend(node);
    if (event == "loses its pipe") cluster_.break_pipe(node);
    if (event == "gets a slow link") conditions.lateness = dice_.between(1, 6) * 1s;
    if (event == "repeats itself") cluster_.repeat_report(node, dice_.between(0, 5));
    if (event == "gets a wrong clock") conditions.skew = dice_.between(-50, 50) * 1h;
    if (event == "cannot make scratch folders") conditions.failure.emplace().set_error_number(EROFS);
    // The administrator has looked, and is right.
    if (event == "reboots" || event == "loses power" || event == "is declared dead")
      cluster_.power_off(node, !dice_.one_in(3));
    if (event == "reboots") cluster_.boot(node);
    if (event == "is declared dead") cluster_.give_up(node);
  }

  void mend(const std::string& node) {
    cluster_.at(node) = {};
    cluster_.boot(node);
  }

  void mend_everything() {
    tell("the faults end");
    for (const protocol::Node& node : nodes_) mend(node.name());
    cluster_.pass(lease);
    for (const JobId job : jobs_) cluster_.act(Act::RELEASE, job);
    // Enough to run them one after another. Gangs that waited for each other would need for ever.
    cluster_.pass_until_idle((std::ssize(jobs_) + 3) * (longest_run + 10s));
    cluster_.pass(10s);
  }

  void check_outcomes() {
    for (const JobId job : jobs_) {
      const protocol::JobRecord record = cluster_.record(job);
      if (record.phase() == protocol::CANCELLED && cancelled_.contains(job)) continue;
      if (record.phase() != protocol::SUCCEEDED)
        require(false, job, "is left " + protocol::Phase_Name(record.phase()) + excuse_in(cluster_.why(job)));
      require(cluster_.has_done_its_work(job), job, "is said to have run, and did not");
      require(record.completions() == 1, job, "was charged for a run that it lost");
    }
    require(cluster_.runs_kept() == 0, {}, "or another has left its run's record on a node");
  }

  test::Dice dice_;
  std::vector<protocol::Node> nodes_;
  SimulatedCluster cluster_;
  Duration elapsed_{}, calendar_set_at_{};
  std::vector<JobId> jobs_;
  std::set<JobId> cancelled_;
};

TEST(ClusterSimulation, NoJobIsLostOrRunsTwiceAtOnceOrAgainWithoutCause) {
  simulate_seeds(2, [](std::uint64_t seed) { ClusterSimulation{seed}.run(); });
}

}  // namespace
}  // namespace roost::controller

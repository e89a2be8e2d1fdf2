// A lab that overflows, under random work and faults. ROOST_SEEDS=N sets how many are tried, and ROOST_SEED=N
// replays one and tells its story.
#include <fmt/core.h>
#include <gtest/gtest.h>

#include "controller/audit.h"
#include "controller/simulated_campus.h"

namespace roost::controller {
namespace {

using namespace std::chrono_literals;
using protocol::ChangeOutlet;

constexpr int steps = 100;
constexpr Duration longest_run = 90s, allocation_time = 10min;

class OverflowSimulation {
 public:
  explicit OverflowSimulation(std::uint64_t seed)
      : dice_{seed},
        lab_{dice_.one_in(2) ? std::vector{test::node("n1", 1)} : std::vector<protocol::Node>{}, seed} {
    lab_.run_time = [](JobId job, std::uint32_t) {
      return test::Dice{job.set * 1000 + job.proc}.between(1, longest_run / 1s) * 1s;
    };
    campus_.add_outlet(dice_.between(1, 4), allocation_time);
  }

  void run() {
    for (int step = 0; step < steps; ++step) {
      take_step();
      lab_.pass(dice_.pick<Duration>({250ms, 500ms, 1s, 3s, 10s, 30s}));
    }
    mend_everything();
    for (const JobId job : jobs_) {
      const protocol::JobRecord record = lab_.record(job);
      if (record.phase() != protocol::SUCCEEDED)
        require(false, job, "is left " + protocol::Phase_Name(record.phase()) + excuse_in(lab_.why(job)));
      require(lab_.has_done_its_work(job), job, "is said to have run, and did not");
      require(record.completions() == 1, job, "was charged for a run that it lost");
    }
    require(campus_.jobs().empty(), {}, "or another has leaked an allocation");
  }

 private:
  void tell(const std::string& event) const {
    if (std::getenv("ROOST_SEED") != nullptr) fmt::print("{:>8}ms {}\n", lab_.clock().count(), event);
  }

  void take_step() {
    const int roll = dice_.between(1, 100);
    if (roll <= 15) return submit();
    if (roll <= 35) return trouble_the_controller();
    if (roll <= 45) return change_the_outlet();
    if (roll <= 65 && !campus_.jobs().empty()) return trouble_an_allocation();
    trouble_the_cluster();
  }

  void submit() {
    const std::uint32_t count = dice_.between(1, 5);
    const SetId set = lab_.submit(
        count, {{"+WantOverflow", "true"}, {"request_cpus", std::to_string(dice_.between(1, 2))}});
    tell(fmt::format("set {} of {} is submitted", set, count));
    for (std::uint32_t proc = 0; proc < count; ++proc) jobs_.push_back({set, proc});
  }

  void trouble_the_controller() {
    if (dice_.one_in(8)) {
      tell("the controller's calendar moves back");
      return lab_.set_calendar_forward(-dice_.between(1, 3) * 1h);
    }
    const int roll = dice_.between(1, 3);
    tell(roll == 1 ? "the controller crashes" : "the controller will crash in its next commit");
    roll == 1 ? lab_.crash() : lab_.crash_in_next_commit(roll == 2);
  }

  void change_the_outlet() {
    const auto verb = dice_.pick<ChangeOutlet::Verb>(
        {ChangeOutlet::PAUSE, ChangeOutlet::RESUME, ChangeOutlet::RESUME, ChangeOutlet::REMOVE});
    tell(ChangeOutlet::Verb_Name(verb));
    campus_.change_outlet(verb);
    if (verb == ChangeOutlet::REMOVE) campus_.add_outlet(dice_.between(1, 4), allocation_time);
  }

  void trouble_an_allocation() {
    const auto& [id, job] =
        *std::next(campus_.jobs().begin(), dice_.between(1, static_cast<int>(campus_.jobs().size())) - 1);
    if (job.has_joined && job.state == SimulatedCampus::Job::State::running && dice_.one_in(2)) {
      bool& is_cut_off = lab_.at(job.ticket.node()).is_cut_off;
      is_cut_off = !is_cut_off;
      return tell(job.ticket.node() + (is_cut_off ? " is cut off" : " is back"));
    }
    tell(job.ticket.node() + " is pre-empted");
    campus_.kill(id);
  }

  void trouble_the_cluster() {
    const auto event = dice_.pick<std::string>({"is full", "is out of reach", "cannot list", "refuses",
                                                "is late", "is slow", "is well", "is well", "is well"});
    tell("the cluster " + event);
    SimulatedCampus::Conditions& conditions = campus_.conditions;
    if (event == "is full") conditions.is_full = true;
    if (event == "is out of reach") conditions.is_unreachable = true;
    if (event == "cannot list") conditions.cannot_list = true;
    if (event == "refuses") conditions.refusal = "no";
    if (event == "is late") conditions.lateness = dice_.between(1, 60) * 1s;
    if (event == "is slow") conditions.voyage_time = dice_.between(2, 20) * 1s;
    if (event == "is well") conditions = {};
  }

  void mend_everything() {
    tell("the faults end");
    campus_.conditions = {};
    lab_.pass(allocation_time);
    campus_.change_outlet(ChangeOutlet::RESUME);
    lab_.pass_until_idle((std::ssize(jobs_) + 3) * (longest_run + 10s));
    // A leak must not pass for an end just because its time ran out.
    campus_.conditions.is_full = true;
    lab_.pass(3min);
  }

  test::Dice dice_;
  SimulatedCluster lab_;
  SimulatedCampus campus_{lab_};
  std::vector<JobId> jobs_;
};

TEST(OverflowSimulation, NoJobIsLostOrDoubledAndNoAllocationIsLeaked) {
  simulate_seeds(4, [](std::uint64_t seed) { OverflowSimulation{seed}.run(); });
}

}  // namespace
}  // namespace roost::controller

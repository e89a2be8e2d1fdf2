// The real controller, scheduler and store, under random work and faults. ROOST_SEEDS=N sets how many pools
// are tried, and ROOST_SEED=N replays one and tells its story.
#include <fmt/core.h>
#include <gtest/gtest.h>

#include "controller/audit.h"
#include "protocol/phases.h"

namespace roost::controller {
namespace {

using namespace std::chrono_literals;
using launch::RunState;
using protocol::Act;

constexpr int steps = 120;
constexpr Duration longest_run = 2h;

class Simulation {
 public:
  explicit Simulation(std::uint64_t seed)
      : dice_{seed}, facts_{test::random_nodes(dice_, dice_.between(1, 4)), test::random_policy(dice_)} {}

  void run() {
    for (int step = 0; step < steps; ++step) {
      take_step();
      audit_.check();
    }
    mend_everything();
    outlast_a_sweep();
    while (!pool_.running().empty()) end_next_run();
    check_outcomes();
  }

 private:
  void tell(const std::string& event) const {
    if (std::getenv("ROOST_SEED") != nullptr) fmt::print("{:>7}s {}\n", (pool_.now - began_) / 1s, event);
  }

  void take_step() {
    if (dice_.one_in(10)) {
      const bool is_written = dice_.one_in(2);
      tell(fmt::format("the controller will crash {} its next commit", is_written ? "after" : "before"));
      pool_.crash_in_next_commit(is_written);
      pool_.loses_keeper_in_crash = dice_.one_in(4);
    }
    const int roll = dice_.between(1, 100);
    if (roll <= 18 || facts_.wishes.empty()) return submit(random_wish());
    if (roll <= 55) return end_next_run();
    if (roll <= 73) return command();
    if (roll <= 79) return pool_.repeat_report(dice_.between(0, 9));
    if (roll <= 83) return reconfigure();
    trouble_a_node();
  }

  Wish random_wish() {
    const auto perhaps = [&](int chances, int most) {
      return dice_.one_in(chances) ? dice_.between(1, most) : 0;
    };
    return {.user = dice_.pick<std::string>({"ada", "ben", "cy"}),
            .count = dice_.between(1, 5),
            .cpus = dice_.pick<int>({1, 1, 1, 2, 2, 3, 4}),
            .memory = dice_.pick<int>({100, 100, 1000, 3000}),
            .gpus = perhaps(5, 2),
            .licences = perhaps(5, 2),
            .at_once = perhaps(7, 2),
            .per_machine = perhaps(7, 2),
            .needs_tape = dice_.one_in(7),
            .is_nice = dice_.one_in(7),
            .is_in_short_queue = dice_.one_in(7),
            .after = static_cast<SetId>(
                facts_.wishes.empty() ? 0 : perhaps(4, static_cast<int>(facts_.wishes.size()))),
            .needs_success = dice_.one_in(2)};
  }

  void submit(const Wish& wish) {
    SimulatedPool::Lines lines;
    std::string story;
    const auto add = [&](bool is_wanted, const std::string& name, const auto& value) {
      if (!is_wanted) return;
      lines.push_back({name, fmt::format("{}", value)});
      story += fmt::format(" {}={}", name, value);
    };
    add(true, "request_cpus", wish.cpus);
    add(true, "request_memory", wish.memory);
    add(wish.gpus > 0, "request_gpus", wish.gpus);
    add(wish.licences > 0, "concurrency_limits", fmt::format("matlab:{}", wish.licences));
    add(wish.at_once > 0, "max_materialize", wish.at_once);
    add(wish.per_machine > 0, "+MaxJobsPerMachine", wish.per_machine);
    add(wish.needs_tape, "requirements", "HasTape");
    add(wish.is_nice, "nice_user", "true");
    add(wish.is_in_short_queue, "batch_queue", "short");
    add(wish.after != 0, wish.needs_success ? "+RoostAfter" : "+RoostAfterAny",
        fmt::format("\"{}\"", wish.after));
    add(dice_.one_in(2), "allowed_job_duration", longest_run / 1s);
    const auto set = static_cast<SetId>(facts_.wishes.size() + 1);
    tell(fmt::format("{} submits set {} of {}:{}", wish.user, set, wish.count, story));
    facts_.wishes[set] = wish;
    pool_.user = wish.user;
    require(pool_.submit(wish.count, lines) == set, {set, 0}, "was queued under another number");
    pool_.user = "ada";  // Who may command anyone's jobs.
  }

  /// Lets time pass until a process ends.
  void end_next_run() {
    std::optional<std::pair<Time, SimulatedPool::Process>> next;
    for (const auto& [run, process] : pool_.processes()) {
      if (process.state.stage() == RunState::ENDED) continue;
      const Duration takes = test::Dice{run}.between(1, longest_run / 1min) * 1min;
      const Time end =
          process.is_told_to_stop ? pool_.now : from_millis(process.state.executing_at()) + takes;
      if (!next || end < next->first) next = {end, process};
    }
    pool_.pass(next ? next->first - pool_.now : 10min);
    audit_.check();
    if (!next) return;
    const JobId id = next->second.job;
    tell(fmt::format("{} ends on {}", to_string(id), next->second.node));
    if (next->second.is_told_to_stop && !dice_.one_in(4)) {
      pool_.interrupt(id, RunState::ORDERED);
    } else {
      const int code = dice_.one_in(10) ? 1 : 0;
      if (code == 0) facts_.succeeded.insert(id);
      require(completed_.insert(id).second, id, "has done its work twice");
      pool_.exit(id, code);
    }
    audit_.check();
  }

  void command() {
    const auto set = static_cast<SetId>(dice_.between(1, static_cast<int>(facts_.wishes.size())));
    const auto count = static_cast<std::uint32_t>(facts_.wishes.at(set).count);
    const auto verb = dice_.pick<Act::Verb>(
        {Act::HOLD, Act::HOLD, Act::RELEASE, Act::RELEASE, Act::CANCEL, Act::RETRY, Act::EDIT, Act::EDIT});
    JobPattern jobs{set, dice_.between(0, static_cast<int>(count) - 1)};
    tell(fmt::format("{} {}.{}", Act::Verb_Name(verb), set, *jobs.proc));
    const JobId id{set, *jobs.proc};
    if (verb == Act::EDIT) return edit(id);
    if (verb == Act::RETRY && pool_.phase(id) == protocol::FAILED) completed_.erase(id);
    if (verb != Act::RETRY && dice_.one_in(3)) {
      tell("... and the rest of its set");
      jobs.proc.reset();
    }
    for (std::uint32_t proc = 0; verb == Act::CANCEL && proc < count; ++proc) {
      if (jobs.proc.value_or(proc) == proc) cancelled_.insert({set, proc});
    }
    audit_.check();
    pool_.act(verb, jobs);
  }

  void edit(JobId id) {
    protocol::Request request;
    Act& act = *request.mutable_act();
    act.set_verb(Act::EDIT);
    protocol::JobRange& range = *act.mutable_selection()->add_ranges();
    range.set_set(id.set);
    range.set_first(id.proc);
    range.set_count(1);
    protocol::Attribute& attribute = *act.add_edits();
    attribute.set_name(audit_.is_ready(id) && dice_.one_in(2) ? "RequestCpus" : "JobPrio");
    attribute.set_expression(std::to_string(dice_.between(1, 4)));
    if (attribute.name() == "RequestCpus") act.add_only_phases(protocol::WAITING);
    tell(fmt::format("... {} = {}", attribute.name(), attribute.expression()));
    pool_.call(request);
  }

  void reconfigure() {
    const int count = static_cast<int>(facts_.nodes.size());
    const int index = dice_.between(0, count - 1);
    facts_.nodes[index] = test::random_nodes(dice_, count)[index];
    facts_.policy = test::random_policy(dice_);
    tell("new settings, also for " + facts_.nodes[index].name());
    pool_.reconfigure(facts_.policy, facts_.nodes[index]);
  }

  void trouble_a_node() {
    const std::string node = dice_.pick(facts_.nodes).name();
    const auto event = dice_.pick<std::string>(
        {"falls silent", "disconnects", "reboots", "reconnects", "reconnects", "reconnects"});
    tell(node + ' ' + event);
    if (event == "falls silent") return pool_.cut_link(node);
    if (event == "disconnects") return pool_.disconnect(node);
    if (event == "reconnects") return pool_.reconnect(node);
    for (const auto& [run, process] : pool_.processes()) {
      // Nobody will ever know how it ended, unless that is committed and only its record is left.
      if (process.node == node && !protocol::is_finished(pool_.phase(process.job)))
        completed_.erase(process.job);
    }
    pool_.reboot(node);
  }

  void mend_everything() {
    tell("the faults end");
    pool_.loses_keeper_in_crash = false;
    for (const protocol::Node& node : facts_.nodes) {
      pool_.reconnect(node.name());
      audit_.check();
    }
    for (const auto& [set, wish] : facts_.wishes) pool_.act(Act::RELEASE, {set});
    audit_.check();
    for (const auto& [id, record] : audit_.queue()) {
      if (audit_.could_ever_run(id)) continue;
      cancelled_.insert(id);
      pool_.act(Act::CANCEL, {id.set, id.proc});
    }
    audit_.check();
  }

  /// Narrow jobs that never run out must not starve any but nice ones.
  void outlast_a_sweep() {
    const Time deadline = pool_.now + 48h + 2 * longest_run * std::ssize(audit_.queue());
    submit({.user = "sweeper", .count = 1'000'000});
    const SetId sweep = facts_.wishes.rbegin()->first;
    for (audit_.check();; end_next_run()) {
      const auto left = std::ranges::find_if(audit_.queue(), [&](const auto& job) {
        return job.first.set != sweep && !audit_.wish_of(job.first).is_nice && audit_.is_ready(job.first);
      });
      if (left == audit_.queue().end()) break;
      require(pool_.now < deadline, left->first, "is starved");
    }
    pool_.act(Act::CANCEL, {sweep});
    audit_.check();
  }

  void check_outcomes() {
    for (SetId set = 1; set < facts_.wishes.size(); ++set) {
      const Wish& wish = facts_.wishes.at(set);
      for (JobId id{set, 0}; id.proc < static_cast<std::uint32_t>(wish.count); ++id.proc) {
        const protocol::JobRecord record = pool_.record(id);
        require(protocol::is_finished(record.phase()), id, "never finished");
        if (record.phase() == protocol::CANCELLED) {
          require(cancelled_.contains(id) || (wish.after != 0 && wish.needs_success), id,
                  "was cancelled by nobody");
        } else {
          require(completed_.contains(id), id, "is said to have run, and did not");
          require(facts_.succeeded.contains(id) || record.phase() == protocol::FAILED, id,
                  "has the wrong outcome");
        }
      }
    }
    require(pool_.runs_kept() == 0, {}, "or another has left its run's record on a node");
  }

  test::Dice dice_;
  Facts facts_;
  /// With so few steps, a pass gets through only a group or two of each user's.
  Bounds bounds_ = dice_.one_in(3) ? Bounds{.steps_per_pass = 60} : Bounds{};
  SimulatedPool pool_{facts_.nodes, facts_.policy, bounds_};
  Audit audit_{pool_, facts_};
  Time began_ = pool_.now;
  std::set<JobId> completed_, cancelled_;
};

TEST(Simulation, NothingIsOverbookedLostDoubledStarvedOrLeftIdle) {
  simulate_seeds(4, [](std::uint64_t seed) { Simulation{seed}.run(); });
}

TEST(Simulation, TwoUsersWhoseLanesEndInDifferentPlansLetTheSchedulerRest) {
  EXPECT_NO_THROW(Simulation{496}.run());
}

TEST(Simulation, ALaneThatIsThroughHasMoreTurnsOnceTheReservationIsDropped) {
  EXPECT_NO_THROW(Simulation{146}.run());
}

}  // namespace
}  // namespace roost::controller

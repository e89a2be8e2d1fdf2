#pragma once

#include <deque>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "controller/controller.h"
#include "protocol/pipe.pb.h"
#include "protocol/voyage.pb.h"
#include "scheduler/machines.h"
#include "store/store.h"
#include "submit/command_set.h"

namespace roost::controller {

/// A real controller and store on the machine `head`, and members that reach it over a network that the test
/// can spoil. They beat, greet and keep to their leases as real ones do.
///
/// It knows what truly runs, and throws std::logic_error if a job runs twice at once, runs again without
/// cause, or overbooks a node, or if a gang is ordered in part.
class SimulatedCluster {
 public:
  using Lines = std::vector<submit::CommandSet::Command>;
  static constexpr Duration lease = std::chrono::seconds{60}, beat = std::chrono::seconds{2};

  /// What a test may do to a member at any time.
  struct Conditions {
    /// Nothing gets through, and neither side is told.
    bool is_cut_off = false;
    /// The most that a message takes.
    Duration lateness{};
    /// What is left in its reports of its clock's skew.
    Duration skew{};
    /// Each start there ends so.
    std::optional<launch::Failure> failure;
    /// Runs that start there wait for their inputs until they are stopped.
    bool gets_no_inputs = false;
  };

  /// `head` has no CPUs. The members have joined as submit hosts, and are in contact.
  explicit SimulatedCluster(const std::vector<protocol::Node>& members, std::uint64_t seed = 1);

  protocol::Reply call(const protocol::Request& request, const Asker& asker = {"ada", true});
  protocol::Reply enrol(const protocol::Enrol& request);
  /// Returns the secret.
  std::string invite(std::uint32_t nodes, bool may_submit = true);
  SetId submit(std::uint32_t count, Lines lines = {}, const std::string& from = "");
  std::uint32_t act(protocol::Act::Verb verb, JobId job);
  protocol::Reply give_up(const std::string& node, bool removes = false, bool despite_jobs = false);
  protocol::Explanation why(JobId job);
  protocol::PoolInfo::NodeStatus status(const std::string& node);
  protocol::JobRecord record(JobId job);
  /// The reasons of its evictions, a line each.
  std::string evictions(JobId job);
  std::vector<std::string> log_writers() { return store_.outbox_users(); }

  void pass(Duration time);
  void pass_until_idle(Duration at_most);
  Conditions& at(const std::string& node) { return machines_.at(node).conditions; }
  /// What is on its way is lost, and both sides know.
  void break_pipe(const std::string& node);
  /// Its runs die. It stays off until it boots, and then knows of them only if it `keeps_records`.
  void power_off(const std::string& node, bool keeps_records = true);
  void boot(const std::string& node);
  bool is_on(const std::string& node) const { return machines_.at(node).is_on; }
  /// The controller hears this from the node now.
  void report(const std::string& node, protocol::AgentReport report);
  /// Likewise what the node sent this many reports ago.
  void repeat_report(const std::string& node, std::size_t age);
  void set_calendar_forward(Duration step);
  /// A machine that has enrolled begins to call.
  void add_machine(const protocol::Node& node) { machines_[node.name()] = {node, {}, true, clock_}; }
  void remove_machine(const std::string& node);
  void land(const std::string& tag, const protocol::VoyageReport& report);

  void crash();
  /// Before it is on disk, or after that but before it is acted on.
  void crash_in_next_commit(bool is_written) { doom_ = is_written; }
  store::Recovered back_up() { return store_.recover(); }
  void restore(store::Recovered backup);

  /// The nodes on which it truly has processes, by rank.
  std::vector<std::string> nodes_running(JobId job) const;
  /// The id of its latest run of rank 0.
  std::uint64_t run_of(JobId job) const { return attempts_.at(job).runs.front(); }
  bool has_done_its_work(JobId job) const { return done_.contains(job); }
  std::size_t runs_kept() const;
  std::size_t runs_launched() const { return launched_; }
  bool has_work_on(const std::string& node) const;
  std::uint64_t crashes() const { return crashes_; }
  /// True time, which nobody can set.
  Duration clock() const { return clock_; }
  Controller& controller() { return *controller_; }
  Time now() const { return from_millis(1'800'000'000'000) + clock_ + calendar_offset_; }

  /// How long a run takes, by its job and rank.
  std::function<Duration(JobId, std::uint32_t)> run_time = [](JobId, std::uint32_t) {
    return std::chrono::days{365};
  };
  /// For the world beyond the lab.
  std::function<void(const protocol::Voyage&)> on_voyage;
  std::function<void()> on_tick = [] {};

 private:
  /// What the controller has ordered.
  struct Order {
    JobId job;
    std::uint32_t rank = 0;
    std::uint64_t first_run = 0;
    std::int64_t cpus = 0;
    /// It only waits for ranks, until it is stopped.
    bool is_placeholder = false;
  };
  /// A job's latest.
  struct Attempt {
    std::vector<std::uint64_t> runs;
    std::vector<std::string> nodes;
    bool may_be_repeated = false;
  };
  struct Process {
    Order order;
    launch::RunState state;
    Duration lease, ends_at;
    bool is_alive() const { return state.stage() != launch::RunState::ENDED; }
  };
  template <typename Message>
  using Wire = std::deque<std::pair<Duration, Message>>;
  struct Pipe {
    Wire<protocol::FromNode> up;
    Wire<protocol::ToNode> down;
    Duration next_beat, node_heard_at, controller_heard_at;
    bool has_greeted = false, is_served = false;
  };
  struct Machine {
    protocol::Node description;
    Conditions conditions;
    bool is_on = true;
    Duration last_contact{};
    std::optional<Pipe> pipe;
    std::map<std::uint64_t, Process> processes;
    std::vector<protocol::AgentReport> reports;
  };

  // simulated_cluster.cpp: the controller's side
  void start_controller(store::Recovered recovered);
  protocol::Reply await(const std::function<void(Caller)>& ask);
  void turn();
  void carry_out(const Effects& effects);
  void note_starts(const std::vector<Start>& starts);
  void send(const protocol::AgentOrder& order);
  void serve(Machine& machine);
  void excuse_runs_on(const std::string& node);

  // simulated_member.cpp
  void live(Machine& machine);
  void obey(Machine& machine, const protocol::AgentOrder& order);
  void launch(Machine& machine, const protocol::StartRun& start);
  void check_launch(const Machine& machine, const Order& order) const;
  void end(Machine& machine, Process& process, launch::RunState::Interruption why);
  void tell(Machine& machine, const Process& process);
  void send(Machine& machine, protocol::FromNode frame);
  Duration arrival(const Machine& machine);

  test::Dice dice_;
  Options options_;
  store::Store store_{":memory:"};
  std::optional<Controller> controller_;
  Duration clock_{};
  Duration calendar_offset_{};
  std::optional<Duration> wake_at_;
  std::uint64_t unpaid_steps_ = 0;
  std::optional<bool> doom_;
  std::uint64_t callers_ = 0, crashes_ = 0;
  std::map<Caller, protocol::Reply> replies_;

  std::map<std::string, Machine> machines_;
  std::map<std::uint64_t, Order> orders_;
  std::map<JobId, Attempt> attempts_;
  std::map<JobId, std::map<std::uint64_t, std::string>> alive_;
  std::set<JobId> done_;
  std::size_t launched_ = 0;
};

}  // namespace roost::controller

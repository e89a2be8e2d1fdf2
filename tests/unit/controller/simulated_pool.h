#pragma once

#include <algorithm>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "controller/controller.h"
#include "scheduler/machines.h"
#include "store/store.h"
#include "submit/command_set.h"

namespace roost::controller {

/// A real controller and store, with a clock and nodes that the test drives.
class SimulatedPool {
 public:
  using Lines = std::vector<submit::CommandSet::Command>;

  /// A run as its node knows it.
  struct Process {
    JobId job;
    std::string node;
    int rank = 0;
    launch::RunState state;
    std::string warrant;
    bool is_told_to_stop = false;
  };

  /// One node with four CPUs, 8192 MiB and two GPUs.
  SimulatedPool();
  SimulatedPool(const std::vector<protocol::Node>& nodes, protocol::Policy policy, Bounds bounds = {},
                bool is_shared = false);

  protocol::Reply call(const protocol::Request& request);
  /// Leaves the answer, if any, in `replies`.
  Caller send(const protocol::Request& request);
  static protocol::Request submission(std::uint32_t count, Lines lines = {});
  SetId submit(std::uint32_t count, Lines lines = {});
  /// Returns how many jobs it changed.
  std::uint32_t act(protocol::Act::Verb verb, JobPattern jobs);
  protocol::Reply edit(JobPattern jobs, const std::string& name, const std::string& expression);
  protocol::Explanation why(JobId job);
  protocol::SchedulerMemory accounts();
  void reconfigure(protocol::Policy policy, const protocol::Node& node);

  /// Drains every node, or lets them resume.
  protocol::Reply drain(bool whether);

  /// One advance() and its commit. Returns whether the controller has more to do now.
  bool turn();
  void pass(Duration time);
  /// These speak for the job's latest run.
  void exit(JobId job, int code, int rank = 0);
  void interrupt(JobId job, launch::RunState::Interruption why, int rank = 0);
  void use(JobId job, const launch::Usage& usage, int rank = 0);
  void fail(JobId job, launch::Failure::Step step, int error_number, int rank = 0);

  /// What has been gathered. Returns whether there was any.
  bool send_news();
  std::size_t standbys() const { return standbys_.size(); }

  /// The node reports this, as of now.
  void sight(const std::string& node, protocol::Sighting sighting);

  /// Loses whatever is not committed, and starts a new controller.
  void crash();
  /// The controller dies in its next commit: before it is on disk, or after that but before it is acted on.
  void crash_in_next_commit(bool is_written) { doom_ = is_written; }
  /// The nodes forget every run, and the controller crashes.
  void cut_power();
  /// Orders and reports are lost from now on, and the controller does not know.
  void cut_link(const std::string& node) { machines_.at(node).is_linked = false; }
  /// The same, but it knows.
  void disconnect(const std::string& node);
  void reconnect(const std::string& node);
  /// The node forgets every run, and stays away until it reconnects.
  void reboot(const std::string& node);
  /// The controller hears again the report that it heard this many reports ago.
  void repeat_report(std::size_t age);

  protocol::JobRecord record(JobId job);
  protocol::Phase phase(JobId job) { return record(job).phase(); }
  /// The job's events, as HTCondor numbers them: "000 001 006 005".
  std::string events(JobId job);
  std::vector<JobId> running() const;
  /// By run. One that has ended stays until its node is told to forget it.
  const std::map<std::uint64_t, Process>& processes() const { return processes_; }
  /// Whether the controller would give the node a job.
  bool is_in_service(const std::string& node) const { return machines_.at(node).is_in_service; }
  /// Each order that launched the job.
  std::vector<protocol::StartRun> launches(JobId job) const;
  std::vector<launch::Control::Verb> controls(JobId job, int rank = 0) const;
  bool wants_to_wake() const { return next_.has_value(); }
  std::size_t runs_kept() const { return processes_.size(); }

  std::map<Caller, protocol::Reply> replies;
  /// Who makes the calls. Only ada is an administrator.
  std::string user = "ada";
  /// If so, nothing but turn() lets the controller get on.
  bool is_turned_by_hand = false;
  /// If so, a new controller hears nothing from n1 until that reconnects.
  bool loses_keeper_in_crash = false;
  /// For a pool of one node: if so, its reports wait for send_news().
  bool gathers_news = false;
  /// In one call of the controller, as classad/effort.h counts.
  std::uint64_t most_steps_at_once = 0;
  Time now = from_millis(1'800'000'000'000);

 private:
  struct Machine {
    protocol::Node description;
    bool is_linked = true, is_in_service = false;
  };

  void greet(Machine& machine);
  void settle();
  void note_steps(const classad::Tally& tally) {
    most_steps_at_once = std::max(most_steps_at_once, tally.steps());
  }
  void carry_out(const Effects& effects);
  void obey(const protocol::AgentOrder& order);
  Process& start(const protocol::AgentOrder& order);
  Process& live_run(JobId job, int rank);
  void end(Process& process);
  void report(const Process& process);

  Options options_;
  std::map<std::string, Machine> machines_;
  store::Store store_{":memory:"};
  std::optional<Controller> controller_;
  std::optional<Time> next_;
  std::optional<bool> doom_;
  std::uint64_t callers_ = 0;

  std::map<std::uint64_t, Process> processes_;
  /// By the run that each is to follow.
  std::map<std::uint64_t, protocol::AgentOrder> standbys_;
  protocol::AgentReport news_;
  std::vector<protocol::AgentReport> reports_;
  std::multimap<JobId, protocol::StartRun> launches_;
  std::multimap<std::uint64_t, launch::Control::Verb> controls_;
};

}  // namespace roost::controller

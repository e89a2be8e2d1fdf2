#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "controller/controller.h"
#include "store/store.h"
#include "submit/command_set.h"

namespace roost::controller {

/// A real controller and store, with a clock and a keeper that the test drives.
class SimulatedPool {
 public:
  using Lines = std::vector<submit::CommandSet::Command>;

  /// Four CPUs, 8192 MiB and two GPUs.
  SimulatedPool();

  protocol::Reply call(const protocol::Request& request);
  /// Leaves the answer, if any, in `replies`.
  Caller send(const protocol::Request& request);
  static protocol::Request submission(std::uint32_t count, Lines lines = {});
  SetId submit(std::uint32_t count, Lines lines = {});
  /// Returns how many jobs it changed.
  std::uint32_t act(protocol::Act::Verb verb, JobPattern jobs);
  protocol::Reply edit(JobPattern jobs, const std::string& name, const std::string& expression);

  void pass(Duration time);
  /// These speak for the job's latest run.
  void exit(JobId job, int code);
  void interrupt(JobId job, launch::RunState::Interruption why);
  void fail(JobId job, launch::Failure::Step step, int error_number);

  /// Loses whatever is not committed, and starts a new controller.
  void crash();
  /// The controller dies in its next commit: before it is on disk, or after that but before it is acted on.
  void crash_in_next_commit(bool is_written) { doom_ = is_written; }
  /// The keeper forgets every run, and the controller crashes.
  void cut_power();

  protocol::JobRecord record(JobId job);
  protocol::Phase phase(JobId job) { return record(job).phase(); }
  /// The job's events, as HTCondor numbers them: "000 001 006 005".
  std::string events(JobId job);
  std::vector<JobId> running() const;
  /// Each order that launched the job.
  std::vector<protocol::StartRun> launches(JobId job) const;
  std::vector<launch::Control::Verb> controls(JobId job) const;
  bool wants_to_wake() const { return next_.has_value(); }
  std::size_t runs_kept() const { return runs_.size(); }

  std::map<Caller, protocol::Reply> replies;
  Time now = from_millis(1'800'000'000'000);

 private:
  void settle();
  void carry_out(const Effects& effects);
  void obey(const protocol::AgentOrder& order);
  launch::RunState& live_run(JobId job);
  void end(launch::RunState& state);
  void report(const launch::RunState& state);

  store::Store store_{":memory:"};
  std::optional<Controller> controller_;
  std::optional<Time> next_;
  std::optional<bool> doom_;
  std::uint64_t callers_ = 0;

  std::map<std::uint64_t, launch::RunState> runs_;
  std::multimap<JobId, protocol::StartRun> launches_;
  std::multimap<std::uint64_t, launch::Control::Verb> controls_;
};

}  // namespace roost::controller

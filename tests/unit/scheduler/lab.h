#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "scheduler/machines.h"
#include "scheduler/scheduler.h"

namespace roost::test {

/// A scheduler with a clock, and jobs that end when their time is up. A copy goes its own way.
class Lab {
 public:
  struct Submission {
    std::string user = "ada";
    std::uint32_t count = 1;
    /// Attributes, such as "RequestCpus = 4; JobPrio = 1".
    std::string ad;
    Duration runs_for = std::chrono::hours{1};
    std::string program = "simulate";
  };
  struct Job {
    scheduler::Origin origin;
    classad::Ad ad;
    Duration runs_for;
    Time submitted;
    std::optional<protocol::Run> run;
    google::protobuf::RepeatedPtrField<protocol::Run> mates;
  };

  explicit Lab(std::vector<protocol::Node> nodes, protocol::Policy policy = {});

  // Each of these ends with a pass.
  /// Returns the first of the jobs.
  JobId submit(const Submission& submission);
  void pass(Duration time);
  /// Jobs that wait or run.
  void cancel(const std::vector<JobId>& jobs);
  void edit(JobId id, const std::vector<std::pair<std::string, std::string>>& attributes);
  /// Makes a new scheduler from what the old one remembers, as a restart does too.
  void reconfigure(std::vector<protocol::Node> nodes, protocol::Policy policy,
                   scheduler::Circumstances circumstances = {});
  void restart() { reconfigure(nodes_, policy_); }

  const Job& job(JobId id) const { return jobs_.at(id); }
  bool has_started(JobId id) const { return job(id).run.has_value(); }
  /// From its submission to its start, in minutes; -1 if it has not started.
  std::int64_t minutes_waited(JobId id) const;
  /// "slot2@n1", or "nowhere". A gang's are all given, by rank.
  std::string slot_of(JobId id) const;
  std::string node_of(JobId id) const { return has_started(id) ? job(id).run->node() : "nowhere"; }
  std::vector<JobId> running() const;
  std::vector<JobId> waiting() const;
  int running(const std::string& user) const;
  protocol::Explanation why(JobId id) const { return scheduler_.explain(id, true, now_).value(); }
  protocol::Account account(const std::string& name) const;
  /// The job that has the reservation.
  JobId reserved() const;

  Time now() const { return now_; }
  const std::vector<protocol::Node>& nodes() const { return nodes_; }
  const protocol::Policy& policy() const { return policy_; }
  const scheduler::Scheduler& scheduler() const { return scheduler_; }

 private:
  void line_up(JobId first, std::uint32_t count);
  void plan();

  std::vector<protocol::Node> nodes_;
  protocol::Policy policy_;
  scheduler::Scheduler scheduler_;
  Time now_ = from_millis(1'800'000'000'000);
  SetId sets_ = 0;
  std::map<JobId, Job> jobs_;
  std::set<JobId> waiting_;
  std::set<std::pair<Time, JobId>> endings_;
};

}  // namespace roost::test

#pragma once

#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "controller/simulated_pool.h"

namespace roost::controller {

/// What the jobs of a set ask for. 0 is no such wish.
struct Wish {
  std::string user;
  int count = 1, cpus = 1, memory = 100, gpus = 0;
  int licences = 0, at_once = 0, per_machine = 0;
  bool needs_tape = false, is_nice = false, is_in_short_queue = false;
  SetId after = 0;
  bool needs_success = false;
};

/// What the simulation has done, as its users and its administrator would tell it.
struct Facts {
  std::vector<protocol::Node> nodes;
  protocol::Policy policy;
  std::map<SetId, Wish> wishes;
  std::set<JobId> succeeded;
};

/// The invariants, worked out from the facts, the nodes' processes and the listed queue. It shares no code
/// with the scheduler. A breach is a std::logic_error.
class Audit {
 public:
  Audit(SimulatedPool& pool, const Facts& facts) : pool_{pool}, facts_{facts} {}

  /// For whenever the controller has come to rest.
  void check();

  /// As of the last check. Of a long stretch of jobs, it has only the first few.
  const std::map<JobId, protocol::JobRecord>& queue() const { return queue_; }
  Wish wish_of(JobId id) const;
  bool is_ready(JobId id) const;
  bool could_ever_run(JobId id) const;

 private:
  struct Place {
    const protocol::Node& node;
    const protocol::Slot& slot;
  };
  /// A job's part of something capped.
  struct Part {
    double amount, limit;
  };
  using Runs = std::vector<JobId>;

  void read_queue();
  void check_processes() const;
  void check_start(JobId id) const;
  void check_nothing_idles();
  bool may_wait_beside(JobId id, const Place& place,
                       const protocol::SchedulerMemory::Reservation& reserved) const;

  std::vector<Place> places() const;
  std::map<std::string, Part> parts_of(JobId id) const;
  /// These give what would be overbooked if the job joined those runs.
  std::optional<std::string> cap_in_the_way(JobId id, const Runs& runs) const;
  std::optional<std::string> lack(JobId id, const Place& place, const Runs& runs) const;

  SimulatedPool& pool_;
  const Facts& facts_;
  std::map<JobId, protocol::JobRecord> queue_;
  Runs runs_;
  std::set<std::uint64_t> checked_runs_;
  std::set<JobId> once_finished_;
};

void require(bool holds, JobId job, const std::string& breach);
/// To follow a breach: what the controller says for itself.
std::string excuse_in(const protocol::Explanation& why);
/// Fails the test for each seed with which the simulation finds a breach.
void simulate_seeds(std::size_t usual_count, const std::function<void(std::uint64_t)>& simulation);

}  // namespace roost::controller

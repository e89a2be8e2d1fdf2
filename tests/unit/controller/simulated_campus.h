#pragma once

#include <deque>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "controller/simulated_cluster.h"

namespace roost::controller {

/// Another scheduler's cluster beside a simulated lab, with the voyages that visit it and the agents that it
/// runs. It is there to put the controller's decisions through faults that real ones cannot be given on cue.
class SimulatedCampus {
 public:
  struct Job {
    enum class State { pending, running, ending };
    protocol::Ticket ticket;
    std::string tag;
    State state = State::pending;
    /// When it entered that state. One that is yet to show in the queue has a time to come.
    Duration since;
    bool has_joined = false;
    Duration last_of_use;
  };

  explicit SimulatedCampus(SimulatedCluster& lab);

  /// An outlet of ada's called campus, for allocations of 2 CPUs that are given back after 30 idle seconds.
  protocol::Reply add_outlet(std::uint32_t most, Duration time = std::chrono::hours{1});
  protocol::Reply change_outlet(protocol::ChangeOutlet::Verb verb, const Asker& asker = {"ada", true});
  protocol::Overflow overflow(const Asker& asker = {"ada", true});

  /// By the cluster's ids.
  const std::map<std::string, Job>& jobs() const { return jobs_; }
  std::size_t count(Job::State state) const;
  /// Its processes die at once, and it leaves the queue a little later.
  void kill(const std::string& id);

  /// What the test may do to it at any time.
  struct Conditions {
    bool is_full = false, is_unreachable = false, cannot_list = false;
    /// Submits are refused with these words.
    std::string refusal;
    /// Submits seem to fail, and their jobs turn up this much later.
    std::optional<Duration> lateness;
    Duration voyage_time = std::chrono::seconds{1};
  } conditions;
  std::size_t voyages = 0, submits = 0;

 private:
  struct UnderWay {
    protocol::Voyage voyage;
    /// Tells whether the controller that sent it is still there to hear.
    std::uint64_t crashes;
    Duration ends_at;
  };

  void tick();
  void live(const std::string& id, Job& job);
  void join(const std::string& id, Job& job);
  protocol::VoyageReport visit(const protocol::Voyage& voyage);
  void list(const std::string& tag, protocol::VoyageReport& report) const;

  SimulatedCluster& lab_;
  std::map<std::string, Job> jobs_;
  /// One at a time, as their lock has it.
  std::deque<UnderWay> under_way_;
  std::uint64_t changes_ = 0;
};

}  // namespace roost::controller

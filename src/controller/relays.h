#pragma once

#include <cstdint>
#include <deque>
#include <optional>
#include <vector>

#include "protocol/agent.pb.h"
#include "scheduler/line.h"

namespace roost::controller {

/// In a stream of brief jobs that are all alike, the next few *stand by* at the keeper behind each that runs,
/// so that no slot waits for us. To everyone else they are still waiting. This is who stands where.
class Relays {
 public:
  struct Standby {
    protocol::Warrant warrant;
    bool has_begun = false;
  };
  struct Seat {
    /// The one that runs.
    std::uint64_t run = 0;
    JobId job;
    Time since;
    std::deque<Standby> standbys;

    /// It has run for too long to have others stand behind it.
    bool is_old(Time now) const;
    std::uint64_t last_run() const {
      return standbys.empty() ? run : standbys.back().warrant.run().state().run();
    }
  };

  /// Whether none stands by, as far as we know.
  bool empty() const;
  /// How many should stand by behind each. None until many runs in a row have been brief.
  std::size_t depth() const;
  std::vector<Seat>& seats() { return seats_; }
  /// The last that was lent, in the scheduler's line.
  std::optional<scheduler::Turn> last_lent;

  /// For each report of the keeper's, and then these two for its runs, in the order of their ids.
  void note_begun(const protocol::AgentReport& report);
  /// Returns the job that has taken its place, if any.
  std::optional<JobId> note_end(const launch::RunState& end, bool ran_its_course);
  /// Ours for a run that stood by, or else the one that the keeper has kept.
  std::optional<protocol::Warrant> take_warrant(std::uint64_t run, const protocol::AgentReport& report);

  /// When a run will have lasted too long for others to stand behind it.
  std::optional<Time> review_due() const;
  void set_back(Duration step);
  /// Returns false if there is nothing to call back, or that is under way.
  bool begin_recall(Time now);
  bool is_recalling() const { return is_recalling_; }
  void clear();

 private:
  std::vector<Seat> seats_;
  std::size_t brief_in_a_row_ = 0;
  bool is_recalling_ = false;
};

}  // namespace roost::controller

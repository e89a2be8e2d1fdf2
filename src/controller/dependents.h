#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "ads/prerequisites.h"
#include "controller/queue.h"

namespace roost::controller {

/// The jobs that wait for other jobs to start or to finish, and what became of those.
class Dependents {
 public:
  struct Verdict {
    /// Why they can never start.
    std::optional<std::string> failure;
    bool must_wait = false;
  };
  /// Jobs that must wait come back from `note_change` or `learn` when it is worth asking again.
  /// Only an edit, which has been checked for cycles, may name later jobs.
  Verdict check(const protocol::Range& jobs, std::span<const ads::Prerequisite> prerequisites,
                bool are_edited, const Queue& queue);

  /// For jobs whose new record the queue has.
  std::vector<protocol::Range> note_change(const protocol::Range& changed, protocol::Phase phase,
                                           bool have_run, const Queue& queue);

  /// The sets whose history is needed.
  bool has_questions() const { return !questions_.empty(); }
  std::vector<SetId> take_questions() { return std::exchange(questions_, {}); }
  /// `recalled` has those of the sets that exist, with their jobs that did not succeed.
  std::vector<protocol::Range> learn(std::span<const SetId> sets, std::span<const store::Recalled> recalled);

  /// Drops what is known of sets that nobody waits for.
  void tidy();

 private:
  using Range = protocol::Range;
  /// From the first of a run of jobs to past its last.
  using Runs = std::map<std::uint32_t, std::uint32_t>;
  /// What is waited for, and by whom.
  using Waits = std::set<std::pair<Range, Range>>;
  struct Awaited {
    /// Absent until the history has answered. 0 if there is no such set.
    std::optional<std::uint32_t> job_count;
    /// Jobs that failed or were cancelled, and those of them that had never run.
    Runs unsuccessful, never_started;
    /// One job's end wakes only its own waiters, so a long chain stays cheap.
    Waits for_one_job, for_many, for_start;

    void note(const Range& jobs, protocol::Phase phase, bool have_run);
    /// Why these jobs will never do what is awaited, as far as is known.
    std::optional<std::string> disappointment(const Range& jobs, ads::Awaits awaits, bool is_over) const;
  };

  Awaited& awaited(SetId id, const Queue& queue);

  std::map<SetId, Awaited> sets_;
  std::vector<SetId> questions_;
  /// Those whose history has yet to answer, and those that may have lost their last waiter.
  std::set<SetId> unknown_, touched_;
};

}  // namespace roost::controller

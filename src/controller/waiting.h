#pragma once

#include <functional>
#include <set>
#include <span>
#include <string>

#include "controller/dependents.h"
#include "controller/portion.h"
#include "controller/queue.h"
#include "controller/rota.h"
#include "scheduler/scheduler.h"

namespace roost::controller {

/// Brings the jobs that may start to the scheduler. Finding a job's place takes its ad, so many jobs that all
/// differ are sorted in a slice at a time.
class Waiting {
 public:
  /// Whether the jobs, of which this is the first one's ad, must stay out of the line for now.
  using IsBarred = std::function<bool(const protocol::Stretch&, const classad::Ad&)>;

  /// Once a user has `most_groups` in the line, each further range gets only its first alike jobs in, until
  /// there is room. At twice that, none does.
  Waiting(Queue& queue, Dependents& dependents, scheduler::Scheduler& scheduler, std::size_t most_groups,
          IsBarred is_barred)
      : queue_{queue},
        dependents_{dependents},
        scheduler_{scheduler},
        most_groups_{most_groups},
        is_barred_{std::move(is_barred)} {}

  /// For a new scheduler.
  void start_over();
  /// The jobs are new, or have a new record.
  void note(const protocol::Stretch& jobs);
  void look_again_at(std::span<const protocol::Range> jobs);

  /// Cancels those whose dependencies have failed, and holds those whose expressions take too many steps.
  void sort_some(const ApplyToPortion& apply, Time now);
  /// The users whose sorting can go on. Half of their line would let their jobs start out of turn.
  std::set<std::string> being_sorted() const;
  /// A new scheduler has a few slices to be filled in, so that whoever is sorted first does not get every
  /// slot.
  bool holds_up_everyone() const { return slices_of_grace_ > 0; }

 private:
  struct Unsorted {
    protocol::Range jobs;
    bool is_begun = false;
  };

  bool has_room(const std::string& owner, const Unsorted& next) const;
  /// Returns where the rest of the range begins.
  std::uint32_t sort_first_of(const protocol::Range& range, const ApplyToPortion& apply, Time now);

  Queue& queue_;
  Dependents& dependents_;
  scheduler::Scheduler& scheduler_;
  std::size_t most_groups_;
  IsBarred is_barred_;
  Rota<Unsorted> unsorted_;
  int slices_of_grace_ = 0;
};

}  // namespace roost::controller

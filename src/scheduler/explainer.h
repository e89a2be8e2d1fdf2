#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "scheduler/scheduler.h"

namespace roost::scheduler {

/// Asks of one job the questions that a pass asks, and keeps the answers.
class Explainer {
 public:
  Explainer(const Scheduler& scheduler, const Group& group, JobId job, Time now);

  protocol::Explanation explain(bool in_full);

 private:
  using Edits = std::vector<classad::Attribute>;
  struct Miss {
    std::size_t slot;
    Refusal refusal;
    /// From 0 to 1: how much of what it wants is lacking.
    double shortfall;
  };

  // explainer.cpp
  /// Whether any node that takes jobs is open to it.
  bool has_nodes() const;
  bool explain_pool_wide();
  void explain_cap(const Claim& claim);
  bool explain_slots(bool in_full);
  bool explain_resting_nodes(bool in_full);
  /// Returns whether the slot refuses.
  bool note_miss(std::size_t slot);
  void sort_misses();
  void tally_misses();
  void tally(const protocol::Obstacle& obstacle, const std::string& node);
  bool is_waiting_for_driver(std::size_t slot) const;
  std::optional<Refusal> deepest_refusal(std::size_t slot) const;
  protocol::Obstacle describe(const Miss& miss) const;
  void name_rival(JobId rival);
  void list_holders(const std::function<double(const Run&)>& amount_of);

  // gang_explainer.cpp
  bool explain_gang(bool in_full);
  std::vector<Edits> gang_remedies() const;
  bool would_start(const Edits& edits) const;

  // overflow_explainer.cpp
  /// A prospect always refuses, if only for not being there yet.
  std::optional<Refusal> refusal_of_allocation(std::size_t slot) const;
  void explain_prospects();

  // remedy.cpp
  static void set(Edits& edits, const std::string& name, classad::Expr expr);
  static classad::Expr without_false_clauses(const Needs& needs, const Offer& offer);
  /// In seconds, for the reservation to let it in.
  std::int64_t limit_within_window() const;
  void find_remedy();
  std::vector<Edits> lone_remedies() const;
  std::optional<Edits> edits_for(std::size_t slot, bool by_time) const;
  bool mend(const Refusal& refusal, const Needs& needs, std::size_t slot, bool by_time, Edits& edits) const;
  Group edited(const Edits& edits) const;

  const Scheduler& scheduler_;
  const Site& site_;
  const Group& group_;
  const Needs& needs_;
  JobId job_;
  Time now_;
  std::vector<Miss> misses_;
  protocol::Explanation found_;
};

}  // namespace roost::scheduler

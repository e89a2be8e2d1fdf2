#pragma once

#include <compare>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "scheduler/ledger.h"
#include "scheduler/match.h"
#include "scheduler/run_times.h"

namespace roost::scheduler {

/// A job's turn among its owner's: by priority, and then by age. Earlier turns compare less.
struct Turn {
  std::int64_t priority = 0;
  JobId job;

  bool operator==(const Turn&) const = default;
  std::strong_ordering operator<=>(const Turn& other) const {
    return priority != other.priority ? other.priority <=> priority : job <=> other.job;
  }
};

using GroupId = std::uint32_t;

/// Waiting jobs that have the same needs, so that one refusal stands for them all.
struct Group {
  /// Consecutive jobs.
  struct Jobs {
    std::uint32_t count;
    Time since;
  };

  std::shared_ptr<const Needs> needs;
  AccountId account = 0;
  std::map<Turn, Jobs> waiting;
  /// How many jobs those are.
  std::uint64_t size = 0;
  /// A set that is being worked through has not been waiting since it was submitted.
  Time last_start;
  /// What it takes the caller to start one of them.
  std::uint64_t steps_per_start = 0;

  const Turn& first() const { return waiting.begin()->first; }
  Time waits_since() const { return std::max(waiting.begin()->second.since, last_start); }

  /// What passes have found out, and would be slow to find again.
  struct Findings {
    /// No slot would take it that has not changed since this version of the ledger.
    std::optional<std::uint64_t> refused_at;
    /// But for reserved ones, if the reservation was in the way then.
    bool was_kept_out = false;
    /// For a gang: no more of its ranks could have started then.
    std::size_t seats_at_most = 0;
    std::optional<bool> could_ever_run, fits_idle_lab;
    bool is_reported_too_costly = false;
    /// For each slot, with the slot's version.
    std::vector<std::pair<std::uint64_t, Ranks>> ranks;
    /// With the version of the owner's run times.
    std::optional<std::pair<std::uint64_t, Estimate>> estimate;
  };
  mutable Findings findings;
};

/// The jobs that wait to start, in groups. Its size follows the number of runs of alike jobs, not of jobs.
class Line {
 public:
  /// One account's groups.
  struct Lane {
    using Groups = std::map<Turn, GroupId>;
    /// By their first turns.
    Groups groups;
    /// For each, the cores that some slot must have free for its turn to do anything but reserve.
    std::multiset<std::int64_t> widths;
    /// How many of them learn their memory.
    std::size_t learners = 0;
  };

  std::optional<GroupId> find(const std::string& signature) const;
  /// It must be given jobs at once.
  GroupId open(const std::string& signature, Group group);
  void add(GroupId id, Turn first, Group::Jobs jobs);
  /// Gives the group other needs of the same signature, and forgets what was found for the old ones.
  void revise(GroupId id, std::shared_ptr<const Needs> needs);
  /// Takes out whichever of these jobs are in the line, and returns whether any was.
  bool remove(JobId first, std::uint32_t count);
  /// Takes out a job of this group that has started.
  void start(GroupId id, JobId job, Time now);

  const Group& operator[](GroupId id) const { return groups_[id].group; }
  std::optional<GroupId> group_of(JobId job) const;
  /// The job must be in the line.
  Turn turn_of(JobId job) const;
  Time waits_since(JobId job) const;

  /// By account. Slotless jobs have lanes of their own.
  const std::vector<Lane>& lanes() const { return lanes_; }
  const std::vector<Lane>& slotless_lanes() const { return slotless_lanes_; }
  bool wants_slots() const { return !sizes_.empty(); }
  /// The user's groups. One that has long expressions counts as several.
  std::size_t weight_of(const std::string& owner) const;
  const std::set<std::pair<Time, GroupId>>& longest_waiting() const { return longest_waiting_; }
  std::size_t groups() const { return ids_.size(); }
  /// The size of the smallest job that wants a slot. There must be one.
  double smallest() const { return *sizes_.begin(); }

  template <typename Visit>
  void for_each_group(const Visit& visit) const {
    for (const auto& [signature, id] : ids_) visit(groups_[id].group);
  }

 private:
  struct Entry {
    std::uint32_t count;
    std::int64_t priority;
    GroupId group;
  };
  struct Place {
    std::string signature;
    Group group;
  };

  std::map<JobId, Entry>::const_iterator entry_of(JobId job) const;
  Lane& lane_of(const Group& group);
  void count_needs(const Group& group);
  void uncount_needs(const Group& group);
  void close(GroupId id);
  template <typename Change>
  void change_group(GroupId id, const Change& change);

  std::vector<Place> groups_;
  std::vector<GroupId> unused_ids_;
  std::map<std::string, GroupId> ids_;
  std::map<JobId, Entry> entries_;
  std::vector<Lane> lanes_, slotless_lanes_;
  std::map<std::string, std::size_t> weights_;
  std::set<std::pair<Time, GroupId>> longest_waiting_;
  std::multiset<double> sizes_;
};

}  // namespace roost::scheduler

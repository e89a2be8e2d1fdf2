#pragma once

#include <compare>
#include <cstdint>
#include <map>
#include <string>

#include "ads/dependencies.h"
#include "classad/ad.h"
#include "model/ids.h"

namespace roost::scheduler {

/// A job's turn: by priority, and then by age. Earlier turns compare less.
struct Turn {
  std::int64_t priority = 0;
  JobId job;

  bool operator==(const Turn&) const = default;
  std::strong_ordering operator<=>(const Turn& other) const {
    return priority != other.priority ? other.priority <=> priority : job <=> other.job;
  }
};

/// Waiting jobs that agree on every attribute that matching reads, so that one refusal stands for them all.
struct Group {
  classad::Ad ad;
  bool reads_clock = false;
  bool is_slotless = false;
  /// Runs of consecutive jobs: the turn of the first, and how many.
  std::map<Turn, std::uint32_t> waiting;
};

/// The jobs that wait to start, in groups. Its size follows the number of runs of alike jobs, not of jobs.
class Line {
 public:
  /// The first turn of each group.
  using Heads = std::map<Turn, const Group*>;

  /// Adds `count` jobs from `first` on. `job` is the ad of one of them, and `matched` what matching reads of
  /// it.
  void add(Turn first, std::uint32_t count, const classad::Ad& job, const ads::Dependencies& matched);

  /// Takes out whichever of these jobs are in the line.
  void remove(JobId first, std::uint32_t count);

  const Heads& heads() const { return heads_; }
  const Heads& slotless_heads() const { return slotless_heads_; }

 private:
  using Groups = std::map<std::string, Group>;
  struct Entry {
    std::uint32_t count;
    std::int64_t priority;
    Groups::iterator group;
  };

  void insert(JobId first, const Entry& entry);
  template <typename Change>
  void change_group(Group& group, const Change& change);

  Groups groups_;
  std::map<JobId, Entry> entries_;
  Heads heads_, slotless_heads_;
};

}  // namespace roost::scheduler

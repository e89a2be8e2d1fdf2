#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <tuple>
#include <vector>

#include "scheduler/needs.h"

namespace roost::scheduler {

using AccountId = std::uint32_t;

struct Run {
  JobId job;
  std::shared_ptr<const Needs> needs;
  AccountId account = 0;
  /// By rank.
  std::vector<Seat> seats;
  Time started, ends_by;
  /// As it looked at the start.
  Duration likely_time{};
  /// It runs in an allocation, and so takes nothing of the lab's.
  bool has_overflowed = false;

  bool has_slot() const {
    return std::ranges::any_of(seats, [](const Seat& seat) { return seat.slot.has_value(); });
  }
};

/// What runs where, and so what is free.
class Ledger {
 public:
  /// A seat, in the order of a slot's expected ends. The reservation goes through these at every change, and
  /// there can be thousands, so they repeat what it needs of the run.
  struct Ending {
    Time by;
    JobId job;
    std::uint32_t rank, slot;
    Time started, likely;
    /// Cores, memory and disk. Nothing if it has booked more than those.
    std::optional<std::array<std::int64_t, gpus>> plain_booking;

    std::tuple<Time, JobId, std::uint32_t> order() const { return {by, job, rank}; }
  };
  struct Slot {
    /// What a job can have now. That is nothing in a static slot that has a job, or in a prospect.
    Amounts free;
    /// The slot's total less its own runs. Below zero if it has shrunk under them.
    Amounts unbooked;
    std::vector<Ending> endings;
    /// When anything on its node last changed, on the ledger's own count.
    std::uint64_t version = 0;
  };
  struct Node {
    Amounts free;
    std::vector<Part> cards;
    Outside outside;
    std::set<std::pair<std::size_t, std::string>> held_units;
    /// Over the runs that have a character.
    Character character_sum{};
    int characters = 0;
  };

  explicit Ledger(std::shared_ptr<const Site> site);

  void book(Run run);
  std::optional<Run> release(JobId job);
  /// A run on a slot that should have ended by now, or null.
  const Run* overrun(Time now) const;
  void put_off(JobId job, Time ends_by);
  /// For what does not change its booking.
  void revise(JobId job, std::shared_ptr<const Needs> needs);
  /// Returns whether it differs from before.
  bool set_outside(std::size_t node, Outside outside);
  bool has_outside_cpus() const { return outside_cpus_ > 0; }

  const std::map<JobId, Run>& runs() const { return runs_; }
  const Slot& slot(std::size_t index) const { return slots_[index]; }
  const Node& node(std::size_t index) const { return nodes_[index]; }
  /// The slots that have a free core, each after the number that it has.
  using OpenSlots = std::set<std::pair<std::int64_t, std::size_t>>;
  const OpenSlots& open_slots() const { return open_slots_; }
  bool has_free_cpu() const { return !open_slots_.empty(); }
  double claimed(const std::string& key) const;
  std::int64_t seats_on_node(SetId set, std::size_t node) const;
  /// The size of the smallest run that has a slot.
  std::optional<double> smallest_run() const;
  /// Gives each seat the first of its slot's named units that are free, as many as it has booked.
  void pick_units(std::span<Seat> seats) const;

  std::uint64_t version() const { return version_; }
  /// Makes a slot count as changed, for when something outside the ledger has.
  void touch(std::size_t slot);
  /// The slots that have changed since that version, some perhaps twice. Nothing if that is too long ago to
  /// tell.
  std::optional<std::span<const std::size_t>> changed_since(std::uint64_t version) const;

 private:
  void expect_end(const Run& run);
  void forget_end(const Run& run);
  void count(const Run& run, int sign);
  void count(const Seat& seat, const Needs& needs, int sign);
  void touch_node(std::size_t node);
  void update_free(std::size_t slot);

  std::shared_ptr<const Site> site_;
  std::map<JobId, Run> runs_;
  std::set<std::pair<Time, JobId>> endings_;
  std::vector<Slot> slots_;
  std::vector<Node> nodes_;
  OpenSlots open_slots_;
  std::map<std::string, double> claimed_;
  std::map<double, std::size_t> runs_by_size_;
  std::int64_t outside_cpus_ = 0;
  std::uint64_t version_ = 0;
  std::vector<std::size_t> latest_changes_;
};

}  // namespace roost::scheduler

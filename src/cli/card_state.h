#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "protocol/client.pb.h"

namespace roost::cli {

/// One card of a machine: what is booked of it, and what was seen on it. It points into the machine's status.
struct CardState {
  struct Job {
    /// Null for a run that the status does not list: it has ended, or is of a universe that books nothing.
    const protocol::Stretch* job = nullptr;
    /// Of the card. 0 if it has no business there.
    double part = 0;
    std::int64_t booked_mib = 0;
    /// Null if none of its processes was seen on the card.
    const protocol::CardHold* seen = nullptr;
  };
  struct Outsider {
    const protocol::Outsider* process;
    const protocol::CardHold* seen;
  };

  /// From 0 to 1.
  double booked() const;
  std::int64_t booked_mib() const;
  /// Whether a job can have all of it now.
  bool is_free() const { return booked() == 0 && obstacle().empty(); }
  /// What keeps such a job off it, bookings apart: "gone", "away", "paused", "taken" or "being left". Or
  /// nothing.
  std::string_view obstacle() const;

  protocol::Card card;
  std::string label;
  /// It has vanished, or the machine no longer offers it but a job still has it.
  bool is_gone = false;
  bool is_away = false, is_paused = false;
  /// Null unless the driver has told of it.
  const protocol::CardUse* use = nullptr;
  std::vector<Job> jobs;
  std::vector<Outsider> outsiders;
};

std::vector<CardState> cards_of(const protocol::PoolInfo::NodeStatus& machine);

/// What its owner should know of how a job treats the cards: "its GPU has been idle for 25m". Or nothing.
std::string gpu_warning(const protocol::JobRecord& record, const protocol::PoolInfo& pool);
bool has_gpu_warning(const protocol::JobRecord& record);

}  // namespace roost::cli

#pragma once

namespace roost::eventlog {

/// The three digits that open a record. HTCondor's logs hold others too.
enum class EventNumber : int {
  submitted = 0,
  executing = 1,
  evicted = 4,
  terminated = 5,
  image_size = 6,
  note = 8,
  aborted = 9,
  suspended = 10,
  unsuspended = 11,
  held = 12,
  released = 13,
  node_executing = 14,
  node_terminated = 15,
  start_error = 21,
  transfer = 40,
};

}  // namespace roost::eventlog

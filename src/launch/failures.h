#pragma once

#include <cerrno>

#include "launch/launch.pb.h"

namespace roost::launch {

/// No system call that prepares a run gives this number.
inline constexpr int account_refused = EUSERS;

/// Whether the node runs nothing for the run's owner. Other nodes may, and this one may for other users.
inline bool lacks_account(const Failure& failure) {
  return failure.step() == Failure::PREPARE && failure.error_number() == account_refused;
}

}  // namespace roost::launch

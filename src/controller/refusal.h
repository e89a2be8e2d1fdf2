#pragma once

#include <stdexcept>

namespace roost::controller {

/// A request is turned down, for a reason that its sender should read.
struct Refusal : std::runtime_error {
  using std::runtime_error::runtime_error;
};

}  // namespace roost::controller

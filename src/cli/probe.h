#pragma once

#include <chrono>

#include "client/pool.h"

namespace roost::cli {

struct Probe {
  /// It listens, and did not answer in time.
  bool is_hung = false;
  /// Empty if there was none.
  protocol::Reply reply;
};

/// Asks a daemon that may hang, where Pool::call() would wait for ever. Starts none.
Probe probe(const Home& home, const protocol::Request& request, std::chrono::milliseconds patience);

}  // namespace roost::cli

#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "dialects/gridengine/options.h"
#include "protocol/client.pb.h"

namespace roost::gridengine {

/// What -l, -q and -pe come to in this pool.
struct Booking {
  struct ProcessLimit {
    int resource;
    bool is_hard;
    std::uint64_t amount;
  };

  posix::Needs needs;
  std::optional<std::string> queue;
  /// Over all of its nodes.
  std::int64_t slots = 1;
  /// Expressions for how it is placed and stopped. Those that do not apply are `undefined`.
  std::map<std::string, std::string> attributes;
  std::vector<ProcessLimit> process_limits;
};

/// Also gives the resources in `options` their full names. `slots` is for a job without -pe. Throws Denial.
Booking book(Options& options, const protocol::PoolInfo& pool, std::int64_t slots = 1);

/// The edits that take back what a list of hard resources has booked.
std::map<std::string, std::string> unbook(std::string_view resources, const protocol::PoolInfo& pool);

}  // namespace roost::gridengine

#pragma once

#include <chrono>
#include <cstddef>
#include <list>
#include <optional>

#include "link/endpoint.h"
#include "model/time.h"
#include "os/file.h"

namespace roost::link {

/// The connections on which no certificate of the pool's has been seen. They are few, short-lived, and get
/// few streams each, which bounds what somebody without an invitation can cost.
class Strangers {
 public:
  static constexpr int streams_each = 2;
  static constexpr std::chrono::seconds stay{30};

  explicit Strangers(std::size_t most) : most_{most} {}

  /// Keeps a descriptor of its own, to cut the connection by. If there are too many, the oldest of the host
  /// with the most goes, so that one host cannot keep out another. Returns false if it has no descriptor
  /// left.
  [[nodiscard]] bool add(const Endpoint& from, const os::File& connection, Time now);
  /// It is a node's, and may stay.
  void vouch_for(const Endpoint& from);
  /// If not, the connection has been cut.
  [[nodiscard]] bool may_open_stream(const Endpoint& from);

  /// Returns when to call this next.
  std::optional<Time> cut_overdue(Time now);

 private:
  struct Stranger {
    Endpoint from;
    os::File connection;
    Time since;
    int streams = 0;
  };
  using Place = std::list<Stranger>::iterator;

  Place find(const Endpoint& from);
  void cut(Place stranger);

  std::size_t most_;
  /// The oldest first.
  std::list<Stranger> strangers_;
};

}  // namespace roost::link

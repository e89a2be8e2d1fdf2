#pragma once

#include <map>
#include <optional>
#include <vector>

#include "controller/effects.h"
#include "controller/queue.h"

namespace roost::controller {

/// The callers who wait for jobs to finish.
class Watches {
 public:
  void add(Caller caller, const protocol::Watch& request, Time now);
  void forget(Caller caller) { watches_.erase(caller); }

  /// Takes out those whose wait is over.
  std::vector<Answer> settle(const Queue& queue, Time now);
  std::optional<Time> next_timeout() const;

 private:
  struct Watch {
    protocol::RangeSet selected;
    protocol::Counts seen;
    std::optional<Time> timeout;
  };
  std::map<Caller, Watch> watches_;
};

}  // namespace roost::controller

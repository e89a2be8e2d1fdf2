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
  /// The jobs are new, or have a new record.
  void note_change(const protocol::Range& jobs);

  /// Takes out those whose wait is over.
  std::vector<Answer> settle(const Queue& queue, Time now);
  std::optional<Time> next_timeout() const;
  void set_back(Duration step);

 private:
  struct Watch {
    protocol::RangeSet selected;
    protocol::Counts seen;
    std::optional<Time> timeout;
    /// Selected jobs of which some were active when last counted. While any is, the rest need no counting.
    std::optional<protocol::Range> witness;
    /// With no witness, it takes a change of the selected jobs to end the wait.
    bool may_be_over = true;
  };
  static protocol::Counts count(Watch& watch, const Queue& queue);

  std::map<Caller, Watch> watches_;
};

}  // namespace roost::controller

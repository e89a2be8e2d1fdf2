#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "model/time.h"
#include "protocol/client.pb.h"

namespace roost::client {

/// All that `roost why` and `condor_q -analyze` say of a waiting job. It is fit for a terminal.
struct Answer {
  struct Nodes {
    std::uint32_t count = 0;
    std::string reason, example;
  };

  struct Outlet {
    std::string name, reason;
    bool would_take = false;
  };

  /// From an explanation in full.
  Answer(const protocol::Explanation& why, const protocol::PoolInfo& pool, Time now);

  /// What stands below the sentence. An empty line comes before each paragraph.
  std::vector<std::string> details() const;

  std::string sentence;
  /// What the time in the sentence rests on.
  std::string caveat;
  /// From the nearest miss to the farthest.
  std::vector<Nodes> nodes;
  /// What each of its owner's outlets holds out to it.
  std::vector<Outlet> outlets;
  /// The clause of its requirements that fails on the closest machine where any does.
  std::string failing_clause;
  /// The smallest change that starts the job now, in words and as a line of shell. Empty if there is none.
  std::string remedy, remedy_command;
  /// Where there is no remedy: what else may help, untried, and its command.
  std::string advice, advice_command;
  /// Who can make the edit, if the reader cannot.
  std::string editor;
  /// False where no change was looked for, because the job is not in the line.
  bool was_remedy_sought = false;
};

}  // namespace roost::client

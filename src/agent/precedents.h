#pragma once

#include <cstdint>
#include <deque>
#include <string>

#include "model/time.h"
#include "protocol/agent.pb.h"

namespace roost::agent {

/// To find out whether a run can use its files in place takes a process, which costs more than a short job.
/// So for a second, a run that could stands for those of its set with the same program, input and folders.
/// An output of theirs that is a link or a FIFO is then used as it stands.
class Precedents {
 public:
  /// Takes the staging out of the order if it has a precedent.
  void apply_to(protocol::StartRun& order, Time now);
  void note(const launch::RunState& state);

 private:
  struct Precedent {
    std::string question;
    std::uint64_t run = 0;
    Time asked_at;
    bool has_stayed_in_place = false;
  };
  std::deque<Precedent> recent_;
};

}  // namespace roost::agent

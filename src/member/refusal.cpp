#include "member/refusal.h"

#include "protocol/revision.h"

namespace roost::member {

using namespace std::chrono_literals;

Refusal kind_of(const protocol::Opened& opened) {
  // Only the controller gives a revision, and only its word may cost a run.
  if (opened.may_pass() || opened.revision() == 0) return Refusal::passing;
  return protocol::can_work_together(protocol::revision, opened.revision()) ? Refusal::removal
                                                                            : Refusal::version;
}

Duration pause_after(Refusal refusal) {
  return refusal == Refusal::passing ? 1s : refusal == Refusal::version ? 15s : 5min;
}

std::string explain(const protocol::Opened& opened) {
  if (kind_of(opened) != Refusal::removal) return opened.refusal();
  return opened.refusal() +
         ". Join again with a new invitation, or make this machine a pool of its own with `roost leave`";
}

}  // namespace roost::member

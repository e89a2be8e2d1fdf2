#pragma once

#include <string>

#include "controller/change.h"
#include "model/codes.h"

// What people and policies do to jobs. Each returns false, and changes nothing, if the phase does not allow
// it.
namespace roost::controller {

/// How a run is ended, if the job has one.
struct Stop {
  int signal = 0;  ///< 0 is the one that the run was launched with.
  bool at_once = false;
  /// HTCondor logs an eviction for a person's command, and none for a policy's.
  bool logs_eviction = true;
};

protocol::Hold make_hold(HoldCode code, std::string reason, int subcode = 0);

bool hold(Change& change, protocol::Hold why, Stop stop = {});
bool release(Change& change, const std::string& reason);
bool cancel(Change& change, const std::string& reason, Stop stop = {});
/// Ends the run, and lets the job wait for another.
bool vacate(Change& change, Stop stop = {});
/// To its first rank, whose processes are the ones that the user has started.
bool send_signal(Change& change, int signal);
bool suspend(Change& change);
bool resume(Change& change);
/// Lets a finished job that leave_in_queue has kept go to the history.
bool dismiss(Change& change);
bool retry(Change& change);
void edit(Change& change, const google::protobuf::RepeatedPtrField<protocol::Attribute>& edits);
void edit(Change& change, const protocol::Attribute& attribute);
/// For a live run that has been edited: as if it had started with this.
void edit_as_at_start(Change& change, const protocol::Attribute& attribute);

}  // namespace roost::controller

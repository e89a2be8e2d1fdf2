#pragma once

#include "classad/ad.h"
#include "controller/change.h"
#include "protocol/agent.pb.h"
#include "protocol/policy.pb.h"

// What is special about a job whose program has a person at its other end: see ads/interactive.h.
namespace roost::controller {

bool is_interactive(const classad::Ad& job);
protocol::Interactive interactive_terms(const classad::Ad& job, const protocol::Policy& policy);

/// Makes the terminal server the run's program, and the job's own its child.
void put_under_terminal(protocol::StartRun& order, const protocol::Interactive& terms,
                        const protocol::Node& node);

/// Whether a rank's report shows work that the terminal server misses: it sees only its own run's CPU time.
bool shows_unseen_work(int rank, const launch::Present& present);

// These two are for when a run has ended, and leave other jobs alone.

/// Returns whether the server has ended it, because nobody came or nothing happened.
bool cancel_if_unused(Change& change);
/// A shell that started again by itself would have lost its state, and most likely its user.
void cancel_if_rerun(Change& change);

}  // namespace roost::controller

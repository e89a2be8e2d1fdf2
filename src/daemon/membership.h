#pragma once

#include "config/home.h"
#include "protocol/pipe.pb.h"

// The files by which a home belongs to another machine's pool. Each change is on disk when it returns.
namespace roost::daemon {

protocol::Joined load_membership(const Home& home);
void save_membership(const Home& home, const protocol::Joined& joined);
/// The node keeps its key, by which a controller that never heard of this knows it if it comes back.
void end_membership(const Home& home);

/// Every pool numbers its runs from 1. So before a home changes pools, the runs that its keeper knows are
/// disowned, and no daemon serves it until they are gone.
void disown_runs(const Home& home);
bool has_disowned_runs(const Home& home);
void note_disowned_runs_gone(const Home& home);

}  // namespace roost::daemon

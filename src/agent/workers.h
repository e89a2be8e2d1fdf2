#pragma once

#include <string>

#include "agent/reminders.h"
#include "config/home.h"
#include "os/file.h"

namespace roost::agent {

/// Starts the process that writes a user's event logs, as that user, and returns the socket to it. It does
/// not block. If the keeper is away, or cannot act for the user, the socket reads as closed and the journal
/// says why. A personal pool's worker writes its errors to `journal`. One that stands in for a submit host
/// works beside the user's own.
os::File start_log_worker(const Home& home, const std::string& scratch_root, const std::string& user,
                          int journal, const std::string& stands_in_for = {});

/// Likewise starts one that answers a call. It waits for what call::pick_up reads.
os::File start_answering_worker(const Home& home, const std::string& scratch_root, const std::string& user,
                                int journal);

/// Likewise starts `roost-overflow`, which waits for a Voyage.
os::File start_voyage(const Home& home, const std::string& scratch_root, const std::string& user,
                      int journal);

/// Likewise starts one that carries the reminder out. A personal pool reminds only its own user.
void remind(const Home& home, const std::string& scratch_root, const Reminder& reminder, int journal);

}  // namespace roost::agent

#pragma once

#include <string>

#include "config/home.h"
#include "protocol/worker.pb.h"

namespace roost::notify {

/// Delivers the notices of one lane of the outbox, as the user that we are. Several for mail go as a digest.
/// A failure is told in the user's own log. Returns false if one was temporary, and wants another call.
///
/// The outbox hands an entry over again until it has heard that it is done, which a crash can prevent. So
/// the file `record` lists those that are, and notifiers of one lane take turns at it.
bool deliver(const Home& home, const std::string& record, const protocol::LogOrder& entries);

}  // namespace roost::notify

#pragma once

#include <optional>
#include <stdexcept>
#include <string>

#include "os/file.h"
#include "protocol/call.pb.h"

// The two ends of a call: see protocol/call.proto. Both block, and so does the line that they return.
namespace roost::call {

struct Refused : std::runtime_error {
  Refused(const std::string& why, bool passes) : std::runtime_error{why}, may_pass{passes} {}
  bool may_pass;
};

/// Throws Refused, also if this machine's daemon is away.
os::File place(const std::string& calls_socket, const protocol::Call& call);

struct Incoming {
  os::File line;
  protocol::Brief brief;
};
/// `daemon` is the socket to the roostd that started us. Nothing if that has gone.
std::optional<Incoming> pick_up(int daemon);

}  // namespace roost::call

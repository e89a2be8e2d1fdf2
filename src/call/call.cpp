#include "call/call.h"

#include <fcntl.h>
#include <sys/socket.h>

#include "os/error.h"
#include "os/frames.h"
#include "os/socket.h"

namespace roost::call {
namespace {

constexpr std::size_t longest_outcome = 4096;

os::File receive_line(int socket) {
  os::File line = os::receive_file(socket);
  if (line) os::check(::fcntl(line.fd(), F_SETFL, 0), "fcntl");  // The daemon's sockets do not block.
  return line;
}

/// A byte at a time, since reading past the frame would drop the descriptor that follows it.
std::optional<protocol::CallOutcome> receive_outcome(int socket) {
  std::string bytes;
  while (!os::first_frame(bytes)) {
    char byte = 0;
    if (bytes.size() > longest_outcome || os::uninterrupted([&] { return ::recv(socket, &byte, 1, 0); }) <= 0)
      return std::nullopt;
    bytes += byte;
  }
  protocol::CallOutcome outcome;
  if (!outcome.ParseFromString(std::string{*os::first_frame(bytes)})) return std::nullopt;
  return outcome;
}

}  // namespace

os::File place(const std::string& calls_socket, const protocol::Call& call) {
  const os::File daemon = os::connect_to(calls_socket);
  const bool is_sent = daemon && os::send_frame(daemon.fd(), call.SerializeAsString());
  const auto outcome = is_sent ? receive_outcome(daemon.fd()) : std::nullopt;
  if (outcome && !outcome->refusal().empty()) throw Refused{outcome->refusal(), outcome->may_pass()};
  os::File line = outcome ? receive_line(daemon.fd()) : os::File{};
  if (!line) throw Refused{"this machine's roostd does not answer", true};
  return line;
}

std::optional<Incoming> pick_up(int daemon) {
  Incoming incoming{receive_line(daemon)};
  const auto frame = incoming.line ? os::FrameReader{}.receive(daemon) : std::nullopt;
  if (!frame || !incoming.brief.ParseFromString(*frame)) return std::nullopt;
  return incoming;
}

}  // namespace roost::call

#include "cli/probe.h"

#include <poll.h>

#include "os/error.h"
#include "os/frames.h"
#include "os/socket.h"

namespace roost::cli {

Probe probe(const Home& home, const protocol::Request& request, std::chrono::milliseconds patience) {
  const os::File socket = os::connect_to(home.daemon_socket());
  if (!socket || !os::send_frame(socket.fd(), request.SerializeAsString())) return {};
  pollfd answer{socket.fd(), POLLIN, 0};
  const int ready = os::uninterrupted([&] { return ::poll(&answer, 1, static_cast<int>(patience.count())); });
  if (ready <= 0) return {.is_hung = ready == 0};
  Probe found;
  if (!found.reply.ParseFromString(os::FrameReader{}.receive(socket.fd()).value_or(""))) return {};
  return found;
}

}  // namespace roost::cli

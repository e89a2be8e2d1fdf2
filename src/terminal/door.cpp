#include "terminal/door.h"

#include <fcntl.h>
#include <sys/socket.h>
#include <unistd.h>

#include <tuple>

#include "os/error.h"
#include "os/exists.h"
#include "os/socket.h"

namespace roost::terminal {
namespace {

constexpr const char* socket_name = "/.terminal.sock";
/// More than the kernel takes for a command.
constexpr std::size_t largest_hello = 16 << 20;
constexpr int first_pause_ms = 2, last_pause_ms = 512;
constexpr std::string_view direct = "direct";

/// The controller's daemon makes a pair of sockets for a caller on its own machine, as it does for our input.
bool is_direct(const call::Incoming& incoming) {
  const pid_t maker = os::peer_process(incoming.line.fd());
  return incoming.brief.node().empty() && maker != 0 && maker == os::peer_process(STDIN_FILENO);
}

}  // namespace

void answer(call::Incoming incoming) {
  const std::string& scratch = incoming.brief.scratch();
  for (int pause_ms = first_pause_ms;; pause_ms *= 2) {
    if (const os::File server = os::connect_to(scratch + socket_name)) {
      std::ignore = os::send_file(server.fd(), incoming.line.fd()) &&
                    os::send_frame(server.fd(), is_direct(incoming) ? direct : "");
      return;
    }
    pollfd hang_up{incoming.line.fd(), POLLRDHUP};
    if (pause_ms > last_pause_ms || !os::exists(scratch) || ::poll(&hang_up, 1, pause_ms) > 0) return;
  }
}

Door::Door(const std::string& scratch) : listener_{os::listen_at(scratch + socket_name)} {
  os::check(::fcntl(listener_.fd(), F_SETFL, O_NONBLOCK), "fcntl");
}

void Door::watch(std::vector<pollfd>& watched) const {
  watched.push_back({listener_.fd(), POLLIN});
  for (const Visitor& visitor : waiting_) watched.push_back({visitor.line.fd(), POLLIN});
}

/// The job may have opened its folder to others.
void Door::take_line() {
  const os::File giver{::accept4(listener_.fd(), nullptr, nullptr, SOCK_CLOEXEC)};
  if (!giver || os::peer_user(giver.fd()) != ::geteuid()) return;
  os::File line = os::receive_file(giver.fd());
  if (!line || ::fcntl(line.fd(), F_SETFL, O_NONBLOCK) != 0) return;
  waiting_.push_back({.line = std::move(line),
                      .reader = os::FrameReader{largest_hello},
                      .is_direct = os::FrameReader{}.receive(giver.fd()) == direct});
}

std::vector<Visitor> Door::let_in() {
  take_line();
  std::vector<Visitor> ready;
  for (Visitor& visitor : waiting_) {
    if (!visitor.reader.fill(visitor.line.fd()) || visitor.reader.is_oversized()) {
      visitor.line.close();
    } else if (const auto frame = visitor.reader.next()) {
      visitor.hello.ParseFromString(*frame) ? ready.push_back(std::move(visitor)) : visitor.line.close();
    }
  }
  std::erase_if(waiting_, [](const Visitor& visitor) { return !visitor.line; });
  return ready;
}

}  // namespace roost::terminal

#include "link/dial.h"

#include <sys/stat.h>

#include <system_error>

#include "link/relay.h"
#include "os/frames.h"
#include "os/socket.h"

namespace roost::link {
namespace {

using namespace std::chrono_literals;

/// Whoever can connect speaks as this node.
os::File listen_in_private(const std::string& path) {
  const mode_t before = ::umask(0077);
  os::File listener = os::listen_at(path);
  ::umask(before);
  return listener;
}

}  // namespace

Dialer::Dialer(Loop& loop, std::string state, Endpoint controller, const std::string& socket)
    : loop_{loop},
      state_{std::move(state)},
      controller_{std::move(controller)},
      credentials_{load_node_credentials(state_)},
      acceptor_{loop, listen_in_private(socket), [this](os::File connection, const SocketAddress&) {
                  read_frame(loop_, std::move(connection), std::bind_front(&Dialer::open_pipe, this));
                }} {}

void Dialer::open_pipe(os::File socket, const std::optional<std::string>& first_frame) {
  protocol::Opening opening;
  if (!first_frame || !opening.ParseFromString(*first_frame)) return;
  const bool is_bulk = opening.has_call() || opening.has_answer();
  std::shared_ptr<Line>& line = is_bulk ? bulk_line_ : orders_line_;
  // On a slow network, a ping waits behind the files.
  if (!line || line->has_failed())
    line = std::make_shared<Line>(controller_, credentials_, is_bulk ? 15s : 5s);

  // If this pipe gets no answer, a line that was up is dead. One that is still connecting goes on with that,
  // which takes longer where a name server or the first address is down.
  const auto suspect = line->is_connected() ? line : nullptr;
  const auto waiting = std::make_shared<os::File>(std::move(socket));
  approach(loop_, line->open(Method::pipe), controller_, as_message(os::make_frame(*first_frame)), patience,
           [this, &line, suspect, waiting](const Reception& reception) {
             const Greeting& greeting = reception.greeting;
             if (!greeting.certificate().empty()) adopt(greeting.certificate());
             if (!greeting.has_opened()) return relay(loop_, std::move(*waiting), reception.stream);
             if (!reception.is_reached && line == suspect) line.reset();
             reception.stream->cancel();
             const std::string refusal = os::make_frame(greeting.opened().SerializeAsString());
             ::send(waiting->fd(), refusal.data(), refusal.size(), MSG_NOSIGNAL);
           });
}

void Dialer::adopt(const std::string& renewed) {
  const auto certificate = Certificate::parse(renewed);
  if (!certificate || !certificate->is_for(credentials_.key) || !credentials_.pool.has_signed(*certificate))
    return complain("the controller sent a certificate that is not this node's");
  credentials_.own = *certificate;
  orders_line_.reset();
  bulk_line_.reset();
  try {
    save_node_certificates(state_, credentials_);
  } catch (const std::system_error& error) {
    // The one on disk is renewed again after a restart.
    complain(error.what());
  }
}

}  // namespace roost::link

#include "link/dial.h"

#include <sys/stat.h>

#include <algorithm>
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
  Line& line = opening.has_call() || opening.has_answer() ? line_for_call() : line_for_orders();
  const auto waiting = std::make_shared<os::File>(std::move(socket));
  approach(loop_, line.open(Method::pipe), controller_, as_message(os::make_frame(*first_frame)), patience,
           [this, waiting](const Reception& reception) {
             const Greeting& greeting = reception.greeting;
             if (!greeting.certificate().empty()) adopt(greeting.certificate());
             if (!greeting.has_opened()) return relay(loop_, std::move(*waiting), reception.stream);
             reception.stream->cancel();
             const std::string refusal = os::make_frame(greeting.opened().SerializeAsString());
             ::send(waiting->fd(), refusal.data(), refusal.size(), MSG_NOSIGNAL);
           });
}

Line& Dialer::line_for_orders() {
  if (!orders_line_ || orders_line_->has_failed()) orders_line_.emplace(controller_, credentials_, 5s);
  return *orders_line_;
}

/// Each call has a connection to itself while there are few, so that none queues behind another's files.
Line& Dialer::line_for_call() {
  constexpr std::size_t most_lines = 16;
  call_lines_.remove_if(std::mem_fn(&Line::has_failed));
  const auto quietest = std::ranges::min_element(call_lines_, {}, &Line::live_streams);
  if (quietest != call_lines_.end() && (quietest->live_streams() == 0 || call_lines_.size() == most_lines))
    return *quietest;
  // On a slow network, a ping waits behind the files.
  return call_lines_.emplace_back(controller_, credentials_, 10s);
}

void Dialer::adopt(const std::string& renewed) {
  const auto certificate = Certificate::parse(renewed);
  if (!certificate || !certificate->is_for(credentials_.key) || !credentials_.pool.has_signed(*certificate))
    return complain("the controller sent a certificate that is not this node's");
  credentials_.own = *certificate;
  orders_line_.reset();
  call_lines_.clear();
  try {
    save_node_certificates(state_, credentials_);
  } catch (const std::system_error& error) {
    // The one on disk is renewed again after a restart.
    complain(error.what());
  }
}

}  // namespace roost::link

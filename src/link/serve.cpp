#include "link/serve.h"

#include <unistd.h>

#include <algorithm>
#include <exception>

#include <netinet/in.h>
#include <netinet/tcp.h>

#include "link/greeting.pb.h"
#include "link/relay.h"
#include "model/version.h"
#include "os/frames.h"
#include "os/socket.h"
#include "protocol/revision.h"

namespace roost::link {
namespace {

constexpr std::size_t largest_enrolment = 4096;

/// After a restart, every node is one at once. Each takes two descriptors, and half of those are for others.
std::size_t room_for_strangers() { return std::clamp(::sysconf(_SC_OPEN_MAX) / 4, 1L, 1024L); }

Greeting refusal(const std::string& reason, bool may_pass = false) {
  Greeting greeting;
  greeting.mutable_opened()->set_refusal(reason);
  greeting.mutable_opened()->set_may_pass(may_pass);
  return greeting;
}

Greeting daemon_is_away() { return refusal("the controller's daemon does not answer", true); }

}  // namespace

/// A stream, until it has been greeted. It lives in the callbacks that are under way.
class Server::Visit : public std::enable_shared_from_this<Visit> {
 public:
  Visit(Server& server, Arrival arrival, std::optional<Certificate> shown)
      : server_{server}, arrival_{std::move(arrival)}, shown_{std::move(shown)} {}

  void enrol() {
    arrival_.stream->read([this, self = shared_from_this()](std::optional<std::string_view> message) {
      protocol::Opening opening;
      if (!message) return arrival_.stream->cancel();
      if (!shown_ || message->size() > largest_enrolment || !opening.ParseFromString(std::string{*message}) ||
          !opening.has_enrol())
        return part_with(refusal("the controller does not understand this request to join"));
      certify(std::move(opening), [this, self](const Greeting& greeting) { part_with(greeting); });
    });
  }

  /// A certificate is renewed in passing. That needs no timer, and no clock but this one.
  void open_pipe(const Subject& node) {
    if (!Authority::is_due_for_renewal(node, current_time())) return carry(node, {});
    protocol::Opening opening;
    opening.set_revision(protocol::revision);
    opening.set_version(std::string{version()});
    opening.mutable_enrol()->set_name(node.name);
    certify(std::move(opening), [this, self = shared_from_this(), node](Greeting greeting) {
      if (greeting.certificate().empty() && Authority::has_expired(node, current_time()))
        return part_with(greeting);
      greeting.clear_opened();
      carry(node, greeting);
    });
  }

  /// The node ends the stream once it has read this.
  void part_with(const Greeting& greeting) {
    arrival_.stream->write(greeting.SerializeAsString(), [stream = arrival_.stream](bool) { drain(stream); });
  }

 private:
  static void drain(const std::shared_ptr<Stream>& stream, int messages_left = 2) {
    if (messages_left == 0) return stream->cancel();
    stream->read(
        [=](std::optional<std::string_view> message) { drain(stream, message ? messages_left - 1 : 0); });
  }

  /// Returns no file if roostd is not there.
  os::File call_daemon(protocol::Peer peer) const try {
    peer.set_address(arrival_.from.host);
    os::File socket = os::connect_to(server_.socket_);
    return socket && os::send_frame(socket.fd(), peer.SerializeAsString()) ? std::move(socket) : os::File{};
  } catch (const std::system_error& error) {
    complain(error.what());
    return {};
  }

  /// The key is the one that TLS has proved, whatever the node says.
  void certify(protocol::Opening opening, std::function<void(Greeting)> callback) {
    opening.mutable_enrol()->set_key(shown_->key_fingerprint());
    os::File socket = call_daemon({});
    if (!socket || !os::send_frame(socket.fd(), opening.SerializeAsString()))
      return callback(daemon_is_away());
    read_frame(
        server_.loop_, std::move(socket),
        [self = shared_from_this(), name = opening.enrol().name(), callback = std::move(callback)](
            os::File, const std::optional<std::string>& answer) { callback(self->outcome(name, answer)); });
  }

  Greeting outcome(const std::string& name, const std::optional<std::string>& answer) const try {
    Greeting greeting;
    protocol::Opened& opened = *greeting.mutable_opened();
    if (!answer || !opened.ParseFromString(*answer)) return daemon_is_away();
    if (opened.refusal().empty())
      greeting.set_certificate(
          server_.authority_.certify(*shown_, name, opened.may_submit(), current_time()).pem());
    return greeting;
  } catch (const std::runtime_error& error) {
    return refusal(std::string{"the controller cannot make a certificate for this node: "} + error.what());
  }

  void carry(const Subject& node, const Greeting& greeting) {
    protocol::Peer peer;
    peer.set_name(node.name);
    peer.set_key(shown_->key_fingerprint());
    pipe_ = call_daemon(std::move(peer));
    if (!pipe_) return part_with(daemon_is_away());
    arrival_.stream->write(greeting.SerializeAsString(), [this, self = shared_from_this()](bool) {
      relay(server_.loop_, std::move(pipe_), arrival_.stream);
    });
  }

  Server& server_;
  Arrival arrival_;
  std::optional<Certificate> shown_;
  os::File pipe_;
};

Server::Server(Loop& loop, const std::string& state, const Endpoint& address, std::string socket)
    : loop_{loop},
      socket_{std::move(socket)},
      authority_{Authority::open(state)},
      strangers_{room_for_strangers()},
      sweep_{loop, [this] { sweep_.set(strangers_.cut_overdue(current_time())); }} {
  Listeners listeners = listen_on(address);
  port_ = listeners.port;
  serve_connection_ = start_server(authority_.for_controller(), std::bind_front(&Server::on_arrival, this));
  for (os::File& listener : listeners.sockets)
    acceptors_.emplace_back(loop, std::move(listener), std::bind_front(&Server::on_connection, this));
}

void Server::on_connection(os::File connection, const SocketAddress& from) {
  if (!strangers_.add(from.endpoint(), connection, current_time())) return;
  sweep_.set(strangers_.cut_overdue(current_time()));
  const int yes = 1;
  ::setsockopt(connection.fd(), IPPROTO_TCP, TCP_NODELAY, &yes, sizeof yes);
  serve_connection_(std::move(connection));
}

void Server::on_arrival(Arrival arrival) {
  const auto shown = Certificate::parse(arrival.certificate);
  const auto node = shown ? authority_.node_of(*shown) : std::nullopt;
  const Method method = arrival.method;
  if (node)
    strangers_.vouch_for(arrival.from);
  else if (!strangers_.may_open_stream(arrival.from))
    return arrival.stream->cancel();

  const auto visit = std::make_shared<Visit>(*this, std::move(arrival), shown);
  if (method == Method::enrol) return visit->enrol();
  if (node) return visit->open_pipe(*node);
  visit->part_with(refusal("this node has no certificate of the pool's; it must join with an invitation"));
}

}  // namespace roost::link

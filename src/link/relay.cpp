#include "link/relay.h"

#include <sys/socket.h>

#include <array>
#include <cerrno>
#include <optional>

namespace roost::link {
namespace {

/// It lives in the callbacks that are under way.
class Relay : public std::enable_shared_from_this<Relay> {
 public:
  Relay(Loop& loop, os::File socket, std::shared_ptr<Stream> stream)
      : loop_{loop}, socket_{std::in_place, loop, std::move(socket)}, stream_{std::move(stream)} {
    const int room = largest_message;
    ::setsockopt(socket_->fd(), SOL_SOCKET, SO_SNDBUF, &room, sizeof room);
  }

  void read_socket() {
    if (!socket_) return;
    static std::array<char, largest_message> buffer;
    const ssize_t count = ::recv(socket_->fd(), buffer.data(), buffer.size(), 0);
    if (count > 0) return send({buffer.data(), static_cast<std::size_t>(count)}, &Relay::read_socket);
    if (count == 0 || (errno != EAGAIN && errno != EINTR)) return send({}, &Relay::await_close);
    socket_->when_readable([self = shared_from_this()] { self->read_socket(); });
  }

  void read_stream() {
    stream_->read([self = shared_from_this()](std::optional<std::string_view> message) {
      if (!message || (message->empty() && self->has_all_come_)) return self->end();
      if (!message->empty()) return self->deliver(*message);
      self->has_all_come_ = true;
      if (self->socket_) ::shutdown(self->socket_->fd(), SHUT_WR);
      self->read_stream();
    });
  }

 private:
  void send(std::string_view message, void (Relay::*next)()) {
    stream_->write(message, [self = shared_from_this(), next](bool is_sent) {
      if (is_sent && next != nullptr) (*self.*next)();
      // The reading side finds the end too, but perhaps not before the writer has been told.
      if (!is_sent && self->socket_) ::shutdown(self->socket_->fd(), SHUT_RD);
    });
  }

  /// What nobody is left to read is dropped.
  void deliver(std::string_view bytes) {
    while (socket_ && !bytes.empty()) {
      const ssize_t count = ::send(socket_->fd(), bytes.data(), bytes.size(), MSG_NOSIGNAL);
      if (count < 0 && (errno == EAGAIN || errno == EINTR))
        return socket_->when_writable([self = shared_from_this(), bytes] { self->deliver(bytes); });
      if (count < 0) break;
      bytes.remove_prefix(count);
    }
    read_stream();
  }

  void await_close() {
    if (socket_) socket_->when_hung_up([self = shared_from_this()] { self->send({}, nullptr); });
  }

  void end() {
    socket_.reset();
    stream_->cancel();
  }

  Loop& loop_;
  std::optional<Descriptor> socket_;
  std::shared_ptr<Stream> stream_;
  bool has_all_come_ = false;
};

}  // namespace

void relay(Loop& loop, os::File socket, std::shared_ptr<Stream> stream) {
  const auto started = std::make_shared<Relay>(loop, std::move(socket), std::move(stream));
  started->read_socket();
  started->read_stream();
}

}  // namespace roost::link

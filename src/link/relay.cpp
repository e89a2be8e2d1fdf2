#include "link/relay.h"

#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <deque>
#include <optional>

#include "link/footprint.h"

namespace roost::link {
namespace {

/// A message's first byte. Other kinds are passed over.
enum Kind : char {
  data = 'd',
  /// The socket has taken a portion, so another may be sent.
  more = 'm',
  /// No more bytes will come.
  shut = 's',
  /// Nor will any be read. The receiver ends the stream, since only it knows that everything has arrived.
  closed = 'c',
};

/// What may be on its way or waiting, in each direction. gRPC's own windows will not do: it either widens
/// them until tens of MiB pile up for each stalled reader, or holds a connection to 200 KiB a round trip.
constexpr std::size_t window = std::size_t{4} << 20;
constexpr std::size_t portion = window / 8;

bool must_wait() { return errno == EAGAIN || errno == EINTR; }

/// It lives in the callbacks that are under way.
class Relay : public std::enable_shared_from_this<Relay> {
 public:
  Relay(Loop& loop, os::File socket, std::shared_ptr<Stream> stream)
      : loop_{loop}, socket_{std::in_place, loop, std::move(socket)}, stream_{std::move(stream)} {
    const int room = largest_message;
    ::setsockopt(socket_->fd(), SOL_SOCKET, SO_SNDBUF, &room, sizeof room);
  }

  void send_next() {
    if (is_sending_ || has_ended_) return;
    if (taken_ >= portion) {
      taken_ -= portion;
      return send(more);
    }
    if (source_ == Source::readable && allowance_ > 0) return read_socket();
    if (source_ != Source::hung_up) return;
    source_ = Source::waiting;
    send(closed);
  }

  /// The stream is read even while the socket is full, or the other direction's `more` would be stuck.
  void read_stream() {
    stream_->read([this, self = shared_from_this()](std::optional<std::string_view> message) {
      if (!message || message->empty() || message->front() == closed || held_ > window + largest_message)
        return end();
      if (message->front() == data) take(message->substr(1));
      if (message->front() == more) allowance_ += portion;
      if (message->front() == shut) is_shut_ = true;
      read_stream();
      write_socket();
    });
  }

 private:
  enum class Source { readable, waiting, hung_up };

  void read_socket() {
    static std::array<char, largest_message> message;
    message.front() = data;
    const ssize_t count = ::recv(socket_->fd(), &message[1], std::min(message.size() - 1, allowance_), 0);
    if (count > 0) {
      allowance_ -= count;
      return send({message.data(), static_cast<std::size_t>(count) + 1});
    }
    source_ = Source::waiting;
    if (count < 0 && must_wait()) return socket_->when_readable(then(Source::readable));
    socket_->when_hung_up(then(Source::hung_up));
    send(shut);
  }

  Callback then(Source source) {
    return [self = shared_from_this(), source] {
      self->source_ = source;
      self->send_next();
    };
  }

  void send(Kind kind) { send(std::string(1, kind)); }

  /// If it fails, the read that is under way finds the end.
  void send(std::string_view message) {
    is_sending_ = true;
    stream_->write(message, [self = shared_from_this()](bool is_sent) {
      self->is_sending_ = !is_sent;
      self->send_next();
    });
  }

  void take(std::string_view arrived) {
    if (backlog_.empty()) arrived.remove_prefix(offer(arrived));
    if (arrived.empty()) return;
    held_ += arrived.size();
    // Short pieces are joined, since each has an overhead.
    if (backlog_.empty() || backlog_.back().size() > 4096) backlog_.emplace_back();
    backlog_.back() += arrived;
  }

  /// Returns how much of it is gone. What nobody is left to read is dropped.
  std::size_t offer(std::string_view piece) {
    const ssize_t count = ::send(socket_->fd(), piece.data(), piece.size(), MSG_NOSIGNAL);
    const std::size_t gone = count >= 0 ? count : must_wait() ? 0 : piece.size();
    taken_ += gone;
    return gone;
  }

  void write_socket() {
    while (!is_full_ && !backlog_.empty()) {
      std::string& piece = backlog_.front();
      const std::size_t gone = offer(piece);
      held_ -= gone;
      if (piece.erase(0, gone).empty()) {
        backlog_.pop_front();
        continue;
      }
      is_full_ = true;
      socket_->when_writable([self = shared_from_this()] {
        self->is_full_ = false;
        self->write_socket();
      });
    }
    send_next();
    if (!backlog_.empty()) return;
    if (std::exchange(is_shut_, false)) ::shutdown(socket_->fd(), SHUT_WR);
    if (!has_ended_) return;
    socket_.reset();
    shrink_when_quiet(loop_);
  }

  void end() {
    has_ended_ = true;
    stream_->cancel();
    ::shutdown(socket_->fd(), SHUT_RD);
    write_socket();
  }

  Loop& loop_;
  std::optional<Descriptor> socket_;
  std::shared_ptr<Stream> stream_;
  bool has_ended_ = false;

  // From the socket to the stream.
  Source source_ = Source::readable;
  std::size_t allowance_ = window;
  bool is_sending_ = false;

  // From the stream to the socket.
  std::deque<std::string> backlog_;
  /// The bytes in the backlog, and those that have left it and for which no `more` has been sent.
  std::size_t held_ = 0, taken_ = 0;
  bool is_full_ = false, is_shut_ = false;
};

}  // namespace

void relay(Loop& loop, os::File socket, std::shared_ptr<Stream> stream) {
  const auto started = std::make_shared<Relay>(loop, std::move(socket), std::move(stream));
  started->read_stream();
  started->send_next();
  shrink_when_quiet(loop);
}

std::string as_message(std::string_view bytes) { return std::string(1, data).append(bytes); }

}  // namespace roost::link

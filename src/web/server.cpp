#include "web/server.h"

#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <tuple>

#include <netinet/in.h>
#include <netinet/tcp.h>

#include "web/listener.h"
#include "web/wire.h"

namespace roost::web {
namespace {

using namespace std::chrono_literals;

/// Half of the descriptors that a process has by default.
constexpr std::size_t most_connections = 512;
constexpr std::size_t most_unsent_bytes = 128 << 20;

enum class Stage : std::uint8_t {
  idle,
  reading,
  /// The handler has the request.
  working,
  writing,
  /// Closing with bytes unread would reset the connection, and the client would lose our last answer.
  lingering,
};

/// For the whole stage, so that a trickle of bytes does not prolong it.
constexpr Duration patience_for(Stage stage) {
  return stage == Stage::reading ? 10s : stage == Stage::lingering ? 2s : 30s;
}

bool would_block() { return errno == EAGAIN || errno == EINTR; }

}  // namespace

/// One request at a time. close() destroys it, so nothing may follow a call that can lead there.
class Server::Connection : public std::enable_shared_from_this<Connection> {
 public:
  Connection(Server& server, std::uint64_t id, os::File socket)
      : server_{server},
        id_{id},
        local_host_{local_address(socket.fd()).host},
        socket_{server.loop_, std::move(socket)},
        deadline_{server.loop_, [this] { time_out(); }} {
    constexpr int at_once = 1;
    ::setsockopt(socket_.fd(), IPPROTO_TCP, TCP_NODELAY, &at_once, sizeof at_once);
    enter(Stage::idle);
    await_bytes();
  }

  std::size_t unsent_bytes() const { return body_ ? body_->size() : 0; }
  /// The least is the first to go.
  auto worth() const { return std::tuple{stage_ == Stage::working, since_, id_}; }

 private:
  void enter(Stage stage) {
    stage_ = stage;
    since_ = current_time();
    deadline_.set(since_ + patience_for(stage));
  }

  void await_bytes() {
    if (!std::exchange(awaits_bytes_, true)) socket_.when_readable([this] { receive(); });
  }

  void receive() {
    awaits_bytes_ = false;
    if (stage_ == Stage::writing) return;
    std::array<char, 16 << 10> bytes;
    const ssize_t count = ::recv(socket_.fd(), bytes.data(), bytes.size(), 0);
    if (count == 0 || (count < 0 && !would_block())) return close();
    if (count < 0 || stage_ == Stage::lingering) return await_bytes();
    reader_.add({bytes.data(), static_cast<std::size_t>(count)});
    take_request();
  }

  void take_request() {
    if (stage_ == Stage::idle && reader_.has_begun()) enter(Stage::reading);
    std::optional<Request> request;
    try {
      request = reader_.next();
    } catch (const Refusal& refusal) {
      return end_with(refusal.status, refusal.what());
    }
    if (!request) return await_bytes();

    enter(Stage::working);
    request->local_host = local_host_;
    keeps_alive_ = reader_.keeps_alive();
    wants_body_ = request->method != "HEAD";
    const Reply reply = [weak = weak_from_this()](const Response& response) {
      if (const auto self = weak.lock(); self && self->stage_ == Stage::working) self->answer(response);
    };
    try {
      server_.handler_(*request, reply);
    } catch (const Refusal& refusal) {
      reply(Response::error(refusal.status, refusal.what()));
    } catch (const std::exception& error) {
      reply(Response::error(Status::fault, error.what()));
    }
  }

  void time_out() {
    if (stage_ == Stage::reading) return end_with(Status::too_slow, "the request took too long to arrive");
    if (stage_ == Stage::working) return end_with(Status::unavailable, "no answer came in 30 s");
    close();
  }

  void end_with(Status status, std::string_view why) {
    keeps_alive_ = false;
    answer(Response::error(status, why));
  }

  void answer(const Response& response) {
    enter(Stage::writing);
    head_ = head_of(response, keeps_alive_);
    body_ = response.body;
    unsent_ = {head_, wants_body_ && response.status != Status::not_modified ? *body_ : std::string_view{}};
    // By way of the loop, so that many requests in one packet neither nest nor keep others waiting.
    socket_.when_writable([this] { send(); });
  }

  void send() {
    for (std::string_view& part : unsent_) {
      if (part.empty()) continue;
      const ssize_t count = ::send(socket_.fd(), part.data(), part.size(), MSG_NOSIGNAL);
      if (count < 0 && !would_block()) return close();
      part.remove_prefix(static_cast<std::size_t>(std::max<ssize_t>(count, 0)));
      if (part.empty()) continue;
      socket_.when_writable([this] { send(); });
      return server_.make_room();
    }
    body_.reset();
    wants_body_ = true;
    enter(keeps_alive_ ? Stage::idle : Stage::lingering);
    if (keeps_alive_) return take_request();
    ::shutdown(socket_.fd(), SHUT_WR);
    await_bytes();
  }

  void close() { server_.connections_.erase(std::uint64_t{id_}); }

  Server& server_;
  std::uint64_t id_;
  std::string local_host_;
  Descriptor socket_;
  Timer deadline_;
  Stage stage_ = Stage::idle;
  Time since_;
  RequestReader reader_;
  bool awaits_bytes_ = false, keeps_alive_ = false, wants_body_ = true;
  std::string head_;
  std::shared_ptr<const std::string> body_;
  std::array<std::string_view, 2> unsent_;
};

Server::Server(Loop& loop, os::File listener, Handler handler)
    : loop_{loop},
      listener_{loop, std::move(listener)},
      handler_{std::move(handler)},
      next_accept_{loop, [this] { accept(); }} {
  accept();
}

Server::~Server() = default;

void Server::accept() {
  os::File socket{::accept4(listener_.fd(), nullptr, nullptr, SOCK_CLOEXEC)};
  if (socket) {
    ++last_id_;
    connections_.emplace(last_id_, std::make_shared<Connection>(*this, last_id_, std::move(socket)));
    make_room();
  } else if (!would_block() && errno != ECONNABORTED) {
    // Out of descriptors or memory, with the listener still readable.
    return next_accept_.set(current_time() + 100ms);
  }
  listener_.when_readable([this] { accept(); });
}

void Server::make_room() {
  for (;;) {
    std::size_t unsent = 0;
    for (const auto& [id, connection] : connections_) unsent += connection->unsent_bytes();
    if (connections_.size() <= most_connections && unsent <= most_unsent_bytes) return;
    connections_.erase(
        std::ranges::min_element(connections_, {}, [](const auto& each) { return each.second->worth(); }));
  }
}

}  // namespace roost::web

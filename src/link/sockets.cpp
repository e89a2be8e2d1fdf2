#include "link/sockets.h"

#include <endian.h>

#include <cerrno>
#include <cstdio>
#include <cstring>
#include <memory>

#include "text/printable.h"

namespace roost::link {
namespace {

using namespace std::chrono_literals;

struct FrameWait : std::enable_shared_from_this<FrameWait> {
  static constexpr std::size_t header_size = sizeof(std::uint32_t);
  static constexpr std::size_t longest = 65536;

  FrameWait(Loop& loop, os::File file) : socket{loop, std::move(file)} {}

  std::size_t size() const {
    std::uint32_t header = 0;
    if (bytes.size() >= header_size) std::memcpy(&header, bytes.data(), header_size);
    return header_size + le32toh(header);
  }

  void read() {
    while (bytes.size() < size()) {
      if (size() > longest) return callback(socket.release(), std::nullopt);
      std::string more(size() - bytes.size(), '\0');
      const ssize_t count = ::recv(socket.fd(), more.data(), more.size(), 0);
      if (count < 0 && (errno == EAGAIN || errno == EINTR))
        return socket.when_readable([self = shared_from_this()] { self->read(); });
      if (count <= 0) return callback(socket.release(), std::nullopt);
      bytes.append(more, 0, count);
    }
    callback(socket.release(), bytes.substr(header_size));
  }

  Descriptor socket;
  std::string bytes;
  std::function<void(os::File, std::optional<std::string>)> callback;
};

}  // namespace

Acceptor::Acceptor(Loop& loop, os::File listener, OnConnection on_connection)
    : listener_{loop, std::move(listener)},
      on_connection_{std::move(on_connection)},
      pause_{loop, [this] { accept(); }} {
  listener_.when_readable([this] { accept(); });
}

/// One at each turn of the loop, so that a flood holds up nothing else.
void Acceptor::accept() {
  SocketAddress from;
  os::File connection{::accept4(listener_.fd(), from.get(), &from.size, SOCK_CLOEXEC | SOCK_NONBLOCK)};
  if (!connection && (errno == EMFILE || errno == ENFILE || errno == ENOMEM || errno == ENOBUFS))
    return pause_.set(current_time() + 100ms);
  if (connection) on_connection_(std::move(connection), from);
  listener_.when_readable([this] { accept(); });
}

void read_frame(Loop& loop, os::File socket,
                std::function<void(os::File, std::optional<std::string>)> callback) {
  const auto wait = std::make_shared<FrameWait>(loop, std::move(socket));
  wait->callback = std::move(callback);
  wait->read();
}

void complain(std::string_view trouble) {
  std::fprintf(stderr, "roost-link: %s\n", text::printable(trouble).c_str());
}

}  // namespace roost::link

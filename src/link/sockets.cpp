#include "link/sockets.h"

#include <cerrno>
#include <cstdio>
#include <memory>

#include "loop/first_frame.h"
#include "text/printable.h"

namespace roost::link {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t longest_frame = 65536;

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
  // It keeps itself until it has called back.
  const auto wait = std::make_shared<std::optional<FirstFrame>>();
  wait->emplace(loop, std::move(socket), longest_frame, std::nullopt,
                [wait, callback = std::move(callback)](os::File back, const std::string& frame) {
                  const auto whole = back ? std::optional{frame} : std::nullopt;
                  callback(std::move(back), whole);
                });
}

void complain(std::string_view trouble) {
  std::fprintf(stderr, "roost-link: %s\n", text::printable(trouble).c_str());
}

}  // namespace roost::link

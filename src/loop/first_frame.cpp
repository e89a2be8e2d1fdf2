#include "loop/first_frame.h"

#include <endian.h>
#include <sys/socket.h>

#include <cerrno>
#include <cstdint>
#include <cstring>

#include "os/frames.h"

namespace roost {
namespace {

constexpr std::size_t header_size = sizeof(std::uint32_t);

}  // namespace

FirstFrame::FirstFrame(Loop& loop, os::File socket, std::size_t largest, std::optional<Duration> patience,
                       OnFrame on_frame)
    : socket_{loop, std::move(socket)},
      largest_{largest},
      on_frame_{std::move(on_frame)},
      patience_{loop, [this] { end({}, {}); }} {
  if (patience) patience_.set(current_time() + *patience);
  socket_.when_readable([this] { read(); });
}

std::size_t FirstFrame::whole_size() const {
  std::uint32_t header = 0;
  if (bytes_.size() >= header_size) std::memcpy(&header, bytes_.data(), header_size);
  return header_size + le32toh(header);
}

void FirstFrame::read() {
  while (bytes_.size() < whole_size()) {
    if (whole_size() > header_size + largest_) return end({}, {});
    std::string rest(whole_size() - bytes_.size(), '\0');
    const ssize_t count = ::recv(socket_.fd(), rest.data(), rest.size(), 0);
    if (count < 0 && (errno == EAGAIN || errno == EINTR)) return socket_.when_readable([this] { read(); });
    if (count <= 0) return end({}, {});
    bytes_.append(rest, 0, count);
  }
  end(socket_.release(), bytes_.substr(header_size));
}

void FirstFrame::end(os::File socket, const std::string& frame) {
  patience_.set(std::nullopt);
  if (const OnFrame on_frame = std::exchange(on_frame_, nullptr)) on_frame(std::move(socket), frame);
}

bool send_at_once(const os::File& socket, std::string_view payload) {
  const std::string frame = os::make_frame(payload);
  return ::send(socket.fd(), frame.data(), frame.size(), MSG_NOSIGNAL | MSG_DONTWAIT) == std::ssize(frame);
}

}  // namespace roost

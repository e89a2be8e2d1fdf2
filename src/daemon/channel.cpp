#include "daemon/channel.h"

#include <endian.h>
#include <sys/socket.h>

#include <array>
#include <cerrno>
#include <cstring>

namespace roost::daemon {

Channel::Channel(Loop& loop, os::File socket, OnFrame on_frame, Callback on_end)
    : socket_{loop, std::move(socket)}, on_frame_{std::move(on_frame)}, on_end_{std::move(on_end)} {
  await_frames();
}

void Channel::await_frames() {
  socket_.when_readable([this] {
    if (read()) return await_frames();
    const Callback on_end = std::move(on_end_);
    on_end();
  });
}

bool Channel::read() {
  std::array<char, 65536> chunk;
  const ssize_t count = ::recv(socket_.fd(), chunk.data(), chunk.size(), 0);
  if (count <= 0) return count < 0 && (errno == EAGAIN || errno == EINTR);
  unread_.append(chunk.data(), count);

  std::string_view rest = unread_;
  for (std::uint32_t size = 0; rest.size() >= sizeof size; rest.remove_prefix(sizeof size + size)) {
    std::memcpy(&size, rest.data(), sizeof size);
    size = le32toh(size);
    const std::string_view payload = rest.substr(sizeof size, size);
    if (!guard_.admits(size, payload)) return false;
    if (payload.size() < size) break;
    if (rest.size() == sizeof size + size && rest.size() == unread_.size())  // The usual case needs no copy.
      return on_frame_(std::move(std::exchange(unread_, std::string{}).erase(0, sizeof size)));
    if (!on_frame_(std::string{payload})) return false;
  }
  if (rest.size() < unread_.size()) std::string{rest}.swap(unread_);
  return true;
}

void Channel::send(const google::protobuf::MessageLite& message) {
  send_later(message);
  flush();
}

void Channel::send_later(const google::protobuf::MessageLite& message) {
  unsent_ += os::make_frame(message.SerializeAsString());
}

void Channel::finish() {
  is_finishing_ = true;
  flush();
}

void Channel::flush() {
  if (awaits_room_) return;
  while (sent_ < unsent_.size()) {
    const ssize_t count = ::send(socket_.fd(), unsent_.data() + sent_, unsent_.size() - sent_, MSG_NOSIGNAL);
    if (count < 0 && errno == EAGAIN) {
      awaits_room_ = true;
      return socket_.when_writable([this] {
        awaits_room_ = false;
        flush();
        if (unsent_.empty()) guard_.on_drained();
      });
    }
    if (count < 0) {
      ::shutdown(socket_.fd(), SHUT_RDWR);  // The stream has a gap now, so let the reader find it ended.
      break;
    }
    sent_ += count;
  }
  std::string{}.swap(unsent_);
  sent_ = 0;
  if (is_finishing_) ::shutdown(socket_.fd(), SHUT_WR);
}

}  // namespace roost::daemon

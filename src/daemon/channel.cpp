#include "daemon/channel.h"

#include <sys/socket.h>

#include <cerrno>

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
  if (!reader_.fill(socket_.fd())) return false;
  while (!reader_.is_oversized()) {
    const auto frame = reader_.next();
    if (!frame) return true;
    if (!on_frame_(*frame)) return false;
  }
  return false;
}

void Channel::send(const google::protobuf::MessageLite& message) {
  const bool is_flushing = !unsent_.empty();
  unsent_ += os::make_frame(message.SerializeAsString());
  if (!is_flushing) flush();
}

void Channel::finish() {
  is_finishing_ = true;
  if (unsent_.empty()) flush();
}

void Channel::flush() {
  while (sent_ < unsent_.size()) {
    const ssize_t count = ::send(socket_.fd(), unsent_.data() + sent_, unsent_.size() - sent_, MSG_NOSIGNAL);
    if (count < 0 && errno == EAGAIN) return socket_.when_writable([this] { flush(); });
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

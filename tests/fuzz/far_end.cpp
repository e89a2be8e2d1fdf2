#include "far_end.h"

#include <sys/socket.h>

#include <array>
#include <tuple>

#include "os/frames.h"
#include "os/socket.h"

namespace roost::fuzz {

FarEnd::FarEnd() { std::tie(near_, far_) = os::socket_pair(SOCK_STREAM); }

FarEnd::FarEnd(std::string_view words) : FarEnd{} {
  say(words);
  fall_silent();
}

void FarEnd::say(std::string_view bytes) const {
  ::send(far_.fd(), bytes.data(), bytes.size(), MSG_DONTWAIT | MSG_NOSIGNAL);
}

void FarEnd::say_frame(std::string_view payload) const { say(os::make_frame(payload)); }

void FarEnd::hand_over(const os::File& file) const { os::send_file(far_.fd(), file.fd()); }

void FarEnd::fall_silent() const { ::shutdown(far_.fd(), SHUT_WR); }

std::string FarEnd::heard() {
  std::string words;
  for (std::array<char, 4096> buffer; far_;) {
    const ssize_t count = ::recv(far_.fd(), buffer.data(), buffer.size(), MSG_DONTWAIT);
    if (count < 0 && errno == EAGAIN) break;
    count > 0 ? void(words.append(buffer.data(), count)) : hang_up();
  }
  return words;
}

std::vector<std::string> FarEnd::frames_heard() {
  std::vector<std::string> frames;
  unfinished_frame_ += heard();
  while (const auto frame = os::first_frame(unfinished_frame_))
    unfinished_frame_.erase(0, sizeof(std::uint32_t) + frames.emplace_back(*frame).size());
  return frames;
}

}  // namespace roost::fuzz

#include "far_end.h"

#include <sys/socket.h>

#include <array>
#include <tuple>

#include "os/socket.h"

namespace roost::fuzz {

FarEnd::FarEnd(std::string_view words) {
  std::tie(near_, far_) = os::socket_pair(SOCK_STREAM);
  os::write_all(far_.fd(), words);
  ::shutdown(far_.fd(), SHUT_WR);
}

std::string FarEnd::heard() const {
  std::string words;
  std::array<char, 4096> buffer;
  for (ssize_t count = 0; (count = ::recv(far_.fd(), buffer.data(), buffer.size(), MSG_DONTWAIT)) > 0;)
    words.append(buffer.data(), count);
  return words;
}

}  // namespace roost::fuzz

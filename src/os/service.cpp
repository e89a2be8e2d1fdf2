#include "os/service.h"

#include <sys/socket.h>
#include <sys/un.h>

#include <cstddef>
#include <cstdlib>
#include <string_view>

#include "os/error.h"
#include "os/file.h"

namespace roost::os {

void notify_ready() {
  const char* path = std::getenv("NOTIFY_SOCKET");
  if (path == nullptr) return;
  sockaddr_un address{.sun_family = AF_UNIX};
  const std::size_t length = std::string_view{path}.copy(address.sun_path, sizeof address.sun_path);
  if (address.sun_path[0] == '@') address.sun_path[0] = '\0';
  const File socket{check(::socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0), "socket")};
  constexpr std::string_view message = "READY=1";
  check(::sendto(socket.fd(), message.data(), message.size(), 0, reinterpret_cast<const sockaddr*>(&address),
                 offsetof(sockaddr_un, sun_path) + length),
        "notify", path);
  ::unsetenv("NOTIFY_SOCKET");
}

}  // namespace roost::os

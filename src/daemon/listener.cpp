#include "daemon/listener.h"

#include <sys/socket.h>
#include <sys/stat.h>

#include <cerrno>
#include <cstdio>
#include <system_error>

#include "daemon/journal.h"
#include "os/error.h"
#include "os/socket.h"

namespace roost::daemon {
namespace {

/// A flood of connections leaves time for other work.
constexpr int most_at_once = 64;
constexpr Duration pause_when_out_of_descriptors = std::chrono::seconds{1};

/// It gets its name last, so that no command that is waiting for it is denied.
os::File listen_in_public(const std::string& path) {
  const std::string draft = path + ".new";
  os::File socket = os::listen_at(draft);
  os::check(::chmod(draft.c_str(), 0666), "chmod", draft);
  os::check(std::rename(draft.c_str(), path.c_str()), "rename", draft);
  return socket;
}

}  // namespace

Listener::Listener(Loop& loop, const std::string& path, bool is_public,
                   std::function<void(os::File)> on_connection)
    : socket_{loop, is_public ? listen_in_public(path) : os::listen_at(path)},
      on_connection_{std::move(on_connection)},
      again_{loop, [this] { accept_some(); }} {
  socket_.when_readable([this] { accept_some(); });
}

void Listener::accept_some() {
  for (int count = 0; count < most_at_once; ++count) {
    os::File connection{::accept4(socket_.fd(), nullptr, nullptr, SOCK_CLOEXEC)};
    if (!connection && errno == EAGAIN) return socket_.when_readable([this] { accept_some(); });
    if (!connection) {
      warn("accept: " + std::generic_category().message(errno));
      return again_.set(current_time() + pause_when_out_of_descriptors);
    }
    on_connection_(std::move(connection));
  }
  again_.set(current_time());
}

}  // namespace roost::daemon

#include "daemon/deletion_watch.h"

#include <sys/inotify.h>
#include <unistd.h>

#include <array>

#include "os/exists.h"

namespace roost::daemon {

DeletionWatch::DeletionWatch(Loop& loop, std::string path, Callback on_deletion)
    : path_{std::move(path)}, on_deletion_{std::move(on_deletion)} {
  // While we have the file open, its deletion shows only as a change in its count of links.
  os::File events{::inotify_init1(IN_CLOEXEC)};
  if (!events || ::inotify_add_watch(events.fd(), path_.c_str(), IN_ATTRIB) < 0) return;
  look(events_.emplace(loop, std::move(events)));
}

void DeletionWatch::look(Descriptor& events) {
  std::array<char, 1024> ignored;
  while (::read(events.fd(), ignored.data(), ignored.size()) > 0) continue;
  if (!os::exists(path_)) return on_deletion_();
  events.when_readable([&] { look(events); });
}

}  // namespace roost::daemon

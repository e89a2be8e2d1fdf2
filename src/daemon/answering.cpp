#include "daemon/answering.h"

#include <sys/socket.h>

#include "os/socket.h"

namespace roost::daemon {
namespace {

/// A worker that did not get it would wait for ever.
os::File after_passing(const os::File& line, os::File worker) {
  if (!os::send_file(worker.fd(), line.fd())) ::shutdown(worker.fd(), SHUT_RDWR);
  return worker;
}

}  // namespace

Answering::Answering(Loop& loop, os::File worker, os::File line, const protocol::Brief& brief,
                     Callback on_end)
    : line_{std::move(line)},
      worker_{loop, after_passing(line_, std::move(worker)), [](const std::string&) { return false; },
              std::move(on_end)} {
  worker_.guard({.admits = [](std::size_t, std::string_view) { return false; }});  // It has nothing to say.
  worker_.send(brief);
}

void Answering::cut() const { ::shutdown(line_.fd(), SHUT_RDWR); }

}  // namespace roost::daemon

#include "service.h"

#include <poll.h>
#include <sys/socket.h>

#include <list>
#include <mutex>
#include <thread>

#include "config/home.h"
#include "daemon/request_limits.h"
#include "os/frames.h"
#include "os/socket.h"
#include "pool.h"
#include "target.h"

namespace roost::fuzz {
namespace {

class Service {
 public:
  Service() {
    const Home home = Home::locate();
    home.prepare();
    home.prepare_local();
    listener_ = os::listen_at(home.daemon_socket());
    std::thread{[this] { serve(); }}.detach();
  }

  void refresh() {
    const std::lock_guard lock{mutex_};
    follows_ = 0;
    if (pool_ && pool_->is_unchanged()) return;
    pool_.emplace().fill();
    last_own_run_ = pool_->live_runs().back();
    pool_->is_unchanged();
  }

 private:
  struct Connection {
    os::File socket;
    os::FrameReader frames;
  };

  [[noreturn]] void serve() {
    for (std::list<Connection> connections;;) {
      std::vector<pollfd> watched{{listener_.fd(), POLLIN}};
      for (const Connection& connection : connections) watched.push_back({connection.socket.fd(), POLLIN});
      if (::poll(watched.data(), watched.size(), -1) <= 0) continue;
      auto ready = watched.begin();
      connections.remove_if(
          [&](Connection& connection) { return (++ready)->revents != 0 && !hear(connection); });
      if (watched.front().revents != 0)
        connections.push_back({os::File{::accept4(listener_.fd(), nullptr, nullptr, SOCK_CLOEXEC)}});
    }
  }

  /// Returns false if the client has gone.
  bool hear(Connection& connection) {
    if (!connection.frames.fill(connection.socket.fd())) return false;
    while (const auto frame = connection.frames.next()) {
      if (!os::send_frame(connection.socket.fd(), answer(*frame).SerializeAsString())) return false;
    }
    return true;
  }

  protocol::Reply answer(const std::string& frame) {
    protocol::Request request;
    expect(!daemon::parse_request(frame, request), "the daemon takes what a command sends");
    if (request.has_describe_node()) request.set_describe_pool(true);
    protocol::Reply refusal;
    refusal.set_error("the fuzzer does not wait");
    // A command that waits would ask again for ever.
    if (request.has_watch()) return refusal;
    const std::lock_guard lock{mutex_};
    if (request.has_follow() && ++follows_ > most_follows) return refusal;
    if (request.has_follow()) end_new_runs();
    return pool_->call(request).value_or(refusal);
  }

  /// So that a DAG's driver has news. Every third fails.
  void end_new_runs() {
    for (const std::uint64_t run : pool_->live_runs()) {
      if (run > last_own_run_) pool_->end_run(run, run % 3 == 0 ? 1 : 0);
    }
  }

  static constexpr int most_follows = 12;

  os::File listener_;
  std::mutex mutex_;
  std::optional<Pool> pool_;
  std::uint64_t last_own_run_ = 0;
  int follows_ = 0;
};

}  // namespace

void serve_fresh_pool() {
  static Service& service = *new Service;  // Its thread outlives main().
  service.refresh();
}

}  // namespace roost::fuzz

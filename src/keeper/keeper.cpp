#include "keeper/keeper.h"

#include <poll.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <stdexcept>

#include "keeper/child.h"
#include "keeper/complain.h"
#include "keeper/runs.h"
#include "keeper/shared_install.h"
#include "os/environment.h"
#include "os/error.h"
#include "os/frames.h"
#include "os/guest.h"
#include "os/identity.h"
#include "os/lock.h"
#include "os/processes.h"
#include "os/service.h"
#include "os/socket.h"
#include "os/spawn.h"

namespace roost::keeper {
namespace {

using Interval = std::optional<std::chrono::milliseconds>;

Interval shorter(Interval a, Interval b) { return !a || (b && *b < *a) ? b : a; }

/// In a child.
[[noreturn]] void become_worker(const os::File& order, uid_t daemon) {
  const os::File input = os::receive_file(order.fd());
  const auto frame = os::FrameReader{}.receive(order.fd());
  launch::WorkerLaunch launch;
  if (!input || !frame || !launch.ParseFromString(*frame))
    throw std::runtime_error{"the agent sent a malformed order"};
  os::check(::dup2(input.fd(), STDIN_FILENO), "dup");
  become(admit_owner(launch.user(), daemon));
  exec({launch.command().begin(), launch.command().end()});
}

class Keeper {
 public:
  Keeper(const Places& places, std::optional<uid_t> daemon)
      : home_{places.home},
        agents_account_{daemon.value_or(::geteuid())},
        lock_{os::lock_file(places.lock)},
        host_{os::boot_id(), CgroupTree{places.cgroup}, daemon, daemon ? "" : os::current_account().home},
        listener_{listen_at(places.socket)},
        workers_listener_{daemon ? listen_at(os::shared_install::workers_socket) : os::File{}},
        crew_{host_, signals_, [this] { close_in_child(); }},
        runs_{places.runs, host_, crew_} {}
  ~Keeper() { crew_.dismiss_idle(true); }

  void serve(os::File agent) {
    welcome(std::move(agent));
    while (true) {
      const auto interval = shorter(crew_.dismiss_idle(!agent_), runs_.poll_interval());
      if (!host_.daemon && !agent_ && !runs_.need_keeper()) return;
      // No agent comes back to an allocation, and its jobs are about to start elsewhere.
      if (is_guest_ && !agent_) runs_.kill_all();
      std::array<pollfd, 5> watched{{{agent_.fd(), POLLIN},
                                     {listener_.fd(), POLLIN},
                                     {workers_listener_.fd(), POLLIN},
                                     {signals_.fd(), POLLIN},
                                     {crew_.progress_fd(), POLLIN}}};
      ::poll(watched.data(), watched.size(), interval ? static_cast<int>(interval->count()) : -1);

      while (const auto signal = signals_.next()) {
        if (signal->kind == Signals::Received::terminate) return;
        if (signal->kind == Signals::Received::start_daemon && !agent_ && !host_.daemon) start_daemon();
      }
      if (watched[0].revents != 0) take_orders();
      if (watched[1].revents != 0) welcome(accept(listener_));
      if (watched[2].revents != 0) start_worker(accept(workers_listener_));
      if (!agent_) runs_.drop_standbys();
      runs_.update();
      if (runs_.is_news_due()) send(runs_.take_news());
      runs_.sync_ended(static_cast<bool>(agent_));
    }
  }

 private:
  os::File listen_at(const std::string& path) const {
    os::File listener = os::listen_at(path);
    if (host_.daemon) os::check(::chown(path.c_str(), *host_.daemon, 0), "chown", path);
    return listener;
  }

  /// No file unless it is from the agent's account.
  os::File accept(const os::File& listener) const {
    os::File socket{::accept4(listener.fd(), nullptr, nullptr, SOCK_CLOEXEC)};
    return socket && os::peer_user(socket.fd()) == agents_account_ ? std::move(socket) : os::File{};
  }

  /// Orders that the last agent left unread are dropped, so the list that the new one gets stays true.
  void welcome(os::File agent) {
    if (!agent) return;
    agent_ = std::move(agent);
    orders_ = {};
    runs_.drop_standbys();
    runs_.take_news();
    launch::Report report = runs_.everything();
    *report.mutable_enforcement() = host_.cgroups.enforcement();
    send(report);
  }

  void start_worker(const os::File& order) try {
    if (order) crew_.send_on_errand([&] { become_worker(order, agents_account_); });
  } catch (const std::exception& error) {
    complain(error);
  }

  /// For a command within a job, whose own child would be stopped and killed with that job.
  void start_daemon() const try {
    os::spawn_detached({os::sibling_program("roostd"), home_}, -1, STDERR_FILENO);
  } catch (const std::exception& error) {
    complain(error);
  }

  void take_orders() {
    if (!orders_.fill(agent_.fd())) return agent_.close();
    // Our successor sets it up again, and is given the orders again.
    if (!host_.cgroups.is_intact()) throw std::runtime_error{"the jobs' cgroup has gone"};
    while (const auto frame = orders_.next()) {
      launch::Order order;
      if (!order.ParseFromString(*frame)) throw std::runtime_error{"the agent sent a malformed order"};
      if (order.has_launch()) runs_.launch(std::move(*order.mutable_launch()));
      if (order.has_control()) runs_.control(order.control());
    }
  }

  void send(const launch::Report& report) {
    if (agent_ && !os::send_frame(agent_.fd(), report.SerializeAsString())) agent_.close();
  }

  void close_in_child() {
    lock_.close();
    listener_.close();
    workers_listener_.close();
    agent_.close();
  }

  std::string home_;
  bool is_guest_ = !os::variable(os::guest_variable).empty();
  uid_t agents_account_;
  os::File lock_;
  Host host_;
  Signals signals_;
  os::File listener_, workers_listener_, agent_;
  os::FrameReader orders_;
  Crew crew_;
  Runs runs_;
};

}  // namespace

void keep(const Places& places, os::File agent) {
  os::check(::prctl(PR_SET_CHILD_SUBREAPER, 1), "become a subreaper");
  Keeper{places, std::nullopt}.serve(std::move(agent));
}

void keep_shared() {
  namespace shared = os::shared_install;
  os::check(::prctl(PR_SET_CHILD_SUBREAPER, 1), "become a subreaper");
  const uid_t daemon = prepare_shared_install();
  const std::vector<std::string> named = plain_setting("BASE_CGROUP");
  Keeper keeper{{.lock = shared::keeper_lock,
                 .socket = shared::keeper_socket,
                 .runs = shared::runs,
                 .cgroup = named.empty() ? shared::cgroup : named.front()},
                daemon};
  os::notify_ready();
  keeper.serve({});
}

}  // namespace roost::keeper

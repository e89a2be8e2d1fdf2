#include "keeper/keeper.h"

#include <poll.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <stdexcept>

#include "keeper/complain.h"
#include "keeper/runs.h"
#include "os/error.h"
#include "os/frames.h"
#include "os/lock.h"
#include "os/socket.h"
#include "os/spawn.h"

namespace roost::keeper {
namespace {

using Interval = std::optional<std::chrono::milliseconds>;

Interval shorter(Interval a, Interval b) { return !a || (b && *b < *a) ? b : a; }

class Keeper {
 public:
  explicit Keeper(const Places& places)
      : home_{places.home},
        lock_{os::lock_file(places.lock)},
        listener_{os::listen_at(places.socket)},
        crew_{signals_, [this] { close_in_supervisor(); }},
        runs_{places.runs, crew_} {}
  ~Keeper() { crew_.dismiss_idle(true); }

  void serve(os::File agent) {
    welcome(std::move(agent));
    while (true) {
      const auto interval = shorter(crew_.dismiss_idle(!agent_), runs_.poll_interval());
      if (!agent_ && !runs_.has_children()) return;
      std::array<pollfd, 4> watched{{{agent_.fd(), POLLIN},
                                     {listener_.fd(), POLLIN},
                                     {signals_.fd(), POLLIN},
                                     {crew_.progress_fd(), POLLIN}}};
      ::poll(watched.data(), watched.size(), interval ? static_cast<int>(interval->count()) : -1);

      while (const auto signal = signals_.next()) {
        if (signal->kind == Signals::Received::terminate) return;
        if (signal->kind == Signals::Received::start_daemon && !agent_) start_daemon();
      }
      if (watched[0].revents != 0) take_orders();
      if (watched[1].revents != 0)
        welcome(os::File{::accept4(listener_.fd(), nullptr, nullptr, SOCK_CLOEXEC)});
      runs_.update();
      if (const launch::Report news = runs_.take_news(); !news.runs().empty()) send(news);
      if (!agent_) runs_.sync_ended();
    }
  }

 private:
  /// Orders that the last agent left unread are dropped, so the list that the new one gets stays true.
  void welcome(os::File agent) {
    if (!agent || os::peer_user(agent.fd()) != ::geteuid()) return;
    agent_ = std::move(agent);
    orders_ = {};
    runs_.take_news();
    send(runs_.everything());
  }

  /// For a command within a job, whose own child would be stopped and killed with that job.
  void start_daemon() const try {
    os::spawn_detached({os::sibling_program("roostd"), home_}, -1, STDERR_FILENO);
  } catch (const std::exception& error) {
    complain(error);
  }

  void take_orders() {
    if (!orders_.fill(agent_.fd())) return agent_.close();
    while (const auto frame = orders_.next()) {
      launch::Order order;
      if (!order.ParseFromString(*frame)) throw std::runtime_error{"the agent sent a malformed order"};
      if (order.has_launch()) runs_.launch(order.launch());
      if (order.has_control()) runs_.control(order.control());
    }
  }

  void send(const launch::Report& report) {
    if (agent_ && !os::send_frame(agent_.fd(), report.SerializeAsString())) agent_.close();
  }

  void close_in_supervisor() {
    lock_.close();
    listener_.close();
    agent_.close();
  }

  std::string home_;
  os::File lock_;
  Signals signals_;
  os::File listener_, agent_;
  os::FrameReader orders_;
  Crew crew_;
  Runs runs_;
};

}  // namespace

void keep(const Places& places, os::File agent) {
  os::check(::prctl(PR_SET_CHILD_SUBREAPER, 1), "become a subreaper");
  Keeper{places}.serve(std::move(agent));
}

}  // namespace roost::keeper

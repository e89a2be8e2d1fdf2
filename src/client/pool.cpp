#include "client/pool.h"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstdio>
#include <filesystem>
#include <set>
#include <thread>
#include <tuple>
#include <utility>

#include <fmt/core.h>

#include "client/end_daemons.h"
#include "os/environment.h"
#include "os/leeway.h"
#include "os/lock.h"
#include "os/processes.h"
#include "os/socket.h"
#include "os/spawn.h"
#include "protocol/pages.h"
#include "text/strings.h"

namespace roost::client {
namespace {

using namespace std::chrono_literals;

// How long the system pool, or a node's controller, may be away before a call fails. One that has answered us
// is most likely being restarted or upgraded; at a first call there is no telling.
constexpr auto patience_at_first = 5s, patience_once_reached = 30s;
/// A node that has just started takes a moment to connect, which is not worth a word.
constexpr auto hiccup = 2s;

/// A daemon that dies of one request would otherwise be started for ever.
constexpr int most_attempts = 20;

/// Returns what the daemon had to say while it started.
std::string run_daemon(const Home& home) {
  os::Pipe messages = os::make_pipe();
  os::spawn_detached({os::sibling_program("roostd"), home.path()}, -1, messages.write_end.fd());
  messages.write_end.close();
  return os::read_all(messages.read_end.fd());
}

bool is_within_a_job_of(const Home& home) {
  const std::vector<pid_t> ancestors = os::ancestors_of(::getpid());
  return std::ranges::any_of(ancestors, [&](pid_t pid) {
    const std::vector<std::string> words = os::command_line_of(pid);
    std::error_code gone;
    return words.size() > 1 && words[0].ends_with("/roost-keeper") &&
           std::filesystem::equivalent(words[1], home.keeper_lock(), gone);
  });
}

/// A daemon that we started would be one of our job's processes, and so would all later jobs. So the keeper
/// does it.
os::File await_daemon(const Home& home) {
  constexpr int glances_per_second = 50;
  for (int glance = 0;; ++glance) {
    if (os::File socket = os::connect_to(home.daemon_socket())) return socket;
    if (glance % glances_per_second == 0) {
      if (const auto keeper = os::lock_holder(home.keeper_lock()); keeper > 0) ::kill(*keeper, SIGUSR1);
    }
    if (glance == 2 * glances_per_second)
      std::fputs("roost: waiting for a command outside this job to start the pool\n", stderr);
    ::usleep(1'000'000 / glances_per_second);
  }
}

/// Returns no file if the daemon was killed as it started.
os::File start_daemon(const Home& home, bool renew = false) {
  home.prepare();
  if (is_within_a_job_of(home)) return await_daemon(home);
  const os::File turn = os::lock_file(home.start_lock());
  if (renew) end_daemons(home, SIGUSR1);
  if (os::File socket = os::connect_to(home.daemon_socket())) return socket;

  const std::string messages = run_daemon(home);
  os::File socket = os::connect_to(home.daemon_socket());
  if (!socket && !messages.empty()) {
    throw std::runtime_error{fmt::format("the pool could not start.\n{}", text::trim(messages))};
  }
  std::fputs(messages.c_str(), stderr);
  return socket;
}

protocol::Reply decode(const std::string& frame) {
  protocol::Reply reply;
  if (!reply.ParseFromString(frame)) throw std::runtime_error{"the daemon sent a malformed reply"};
  if (reply.has_error()) throw std::runtime_error{reply.error()};
  return reply;
}

/// A submit hands over the caller's environment, so it matters who listens.
void check_listener(const os::File& socket, const Home& home) {
  const uid_t listener = os::peer_user(socket.fd());
  struct stat folder{};
  if (listener == 0 || (::stat(home.path().c_str(), &folder) == 0 && folder.st_uid == listener)) return;
  throw std::runtime_error{fmt::format("{} is served by uid {}, which is neither root nor the owner of {}",
                                       home.daemon_socket(), listener, home.path())};
}

protocol::Sets page_of_sets(Pool& pool, const protocol::ListSets& page) {
  protocol::Request request;
  *request.mutable_list_sets() = page;
  return std::move(*pool.call(request).mutable_sets());
}

protocol::Sets named_sets(Pool& pool, const std::set<std::uint32_t>& ids) {
  protocol::Sets all;
  for (auto next = ids.begin(); next != ids.end();) {
    protocol::ListSets page;
    while (next != ids.end() && page.ids_size() < protocol::sets_per_page) page.add_ids(*next++);
    all.MergeFrom(page_of_sets(pool, page));
  }
  return all;
}

protocol::Sets finished_sets(Pool& pool, protocol::ListSets page) {
  protocol::Sets all;
  auto& sets = *all.mutable_sets();
  while (true) {
    protocol::Sets found = page_of_sets(pool, page);
    for (int i = found.sets_size(); i-- > 0;) sets.Add()->Swap(found.mutable_sets(i));
    if (found.sets_size() < protocol::sets_per_page || page.limit() == protocol::sets_per_page) break;
    if (page.limit() != 0) page.set_limit(page.limit() - protocol::sets_per_page);
    page.clear_ids();
    page.add_ids(sets.rbegin()->id());
  }
  std::reverse(sets.pointer_begin(), sets.pointer_end());
  return all;
}

}  // namespace

PoolStopped::PoolStopped(const Home& home)
    : std::runtime_error{home.is_shared()
                             ? fmt::format("the system pool is not running. To start it: {}\n"
                                           "Setting ROOST_HOME to a folder of yours gives a personal pool.",
                                           start_system_pool)
                         : home.is_member() ? "this node was stopped"
                                            : "the pool was stopped"} {}

ControllerAway::ControllerAway(const std::string& why)
    : std::runtime_error{fmt::format("the pool is out of reach: {}\n"
                                     "Running jobs carry on, and this node keeps trying.",
                                     why)} {}

bool Pool::try_system_pool() {
  os::File socket = os::connect_to(home_.daemon_socket());
  if (!socket) return false;
  check_listener(socket, home_);
  socket_ = std::move(socket);
  return was_reached_ = true;
}

void Pool::await_system_pool() {
  const bool outlasts = was_reached_ && outlasts_until_;
  const Clock::time_point start = Clock::now();
  const Clock::time_point deadline =
      was_reached_ ? outlasts_until_.value_or(start + patience_once_reached) : start + patience_at_first;
  for (auto pause = 10ms;; pause = std::min(pause * 2, 250ms)) {
    // Even the first try waits if we were cut off, or a daemon that hangs up on us would be called in a spin.
    if (was_reached_ || pause > 10ms) std::this_thread::sleep_for(pause);
    if (try_system_pool()) return;
    if (Clock::now() >= deadline) throw PoolStopped{home_};
    if (outlasts && !std::exchange(has_told_of_outage_, true))
      std::fputs("roost: the system pool is not running; waiting for it. Running jobs carry on.\n", stderr);
  }
}

void Pool::connect() {
  reader_ = {};
  if (home_.is_shared()) {
    if (!only_watches_) return await_system_pool();
    if (!try_system_pool()) throw PoolStopped{home_};
    return;
  }
  socket_ = os::connect_to(home_.daemon_socket());
  // `roost top` sets the variable for the commands that it runs.
  if (!socket_ && (only_watches_ || !os::variable("ROOST_START_NO_POOL").empty())) throw PoolStopped{home_};
  if (!socket_) socket_ = start_daemon(home_);
  if (socket_ && os::peer_user(socket_.fd()) != ::geteuid()) {
    socket_.close();
    throw Home::not_ours(home_.path());
  }
}

/// Jobs get their submitter's limits, but no process can give more than it has. Running jobs survive a
/// restart, so a pool that was started from a tighter shell is started again from this one. A node is
/// not, since its jobs may run anywhere.
void Pool::match_our_limits() {
  if (!socket_) connect();
  const auto keeper = os::lock_holder(home_.keeper_lock());
  if (!(keeper > 0)) return;
  const os::Leeway leeway = os::compare_leeway(*keeper);
  if (leeway.we_have_more.empty()) return;
  if (leeway.it_has_more || is_within_a_job_of(home_)) {
    fmt::print(stderr,
               "warning: the pool was started with a tighter {} than yours, and the jobs will have that. "
               "`roost stop` lets it start anew.\n",
               leeway.we_have_more);
    return;
  }
  reader_ = {};
  socket_ = start_daemon(home_, true);
}

std::optional<protocol::Reply> Pool::exchange(const std::string& request) {
  const Clock::time_point asked_at = Clock::now();
  std::optional<Clock::time_point> lost_at;
  for (auto pause = 10ms;; pause = std::min(pause * 2, 500ms)) {
    std::optional<protocol::Reply> reply = exchange_once(request);
    was_cut_off_ |= !reply || reply->out_of_reach().was_sent();
    if (!reply) return std::nullopt;
    if (!reply->has_out_of_reach()) {
      was_served_ = true;
      return reply;
    }
    const std::string& why = reply->out_of_reach().why();
    const Clock::time_point now = Clock::now();
    if (!lost_at) lost_at = now;
    const Clock::time_point usual =
        was_served_ || was_cut_off_ ? *lost_at + patience_once_reached : asked_at + patience_at_first;
    if (only_watches_ || now >= outlasts_until_.value_or(usual)) throw ControllerAway{why};
    if (outlasts_until_ && now >= *lost_at + hiccup && !std::exchange(has_told_of_outage_, true))
      fmt::print(stderr, "roost: {}; waiting for it. Running jobs carry on.\n", why);
    std::this_thread::sleep_for(pause);
  }
}

std::optional<protocol::Reply> Pool::exchange_once(const std::string& request) {
  // Even if the daemon has gone, it may have left word of why.
  std::ignore = os::send_frame(socket_.fd(), request);
  if (const auto frame = reader_.receive(socket_.fd())) {
    protocol::Reply reply = decode(*frame);
    if (!reply.has_stopping()) return reply;
    // A view may find that word long after the pool has been started again.
    if (!home_.is_shared() && !only_watches_) throw PoolStopped{home_};
  }
  socket_.close();
  return std::nullopt;
}

protocol::Reply Pool::call(const protocol::Request& request) {
  if (request.has_submit() && !home_.is_shared() && !home_.is_member()) match_our_limits();
  const std::string frame = request.SerializeAsString();
  was_cut_off_ = false;
  try {
    for (int attempt = 0; attempt < most_attempts; ++attempt) {
      if (!socket_) connect();
      if (!socket_) continue;
      if (auto reply = exchange(frame)) return std::move(*reply);
    }
    throw std::runtime_error{
        fmt::format("the daemon keeps dying. Its log is {}",
                    home_.is_shared() ? "in `journalctl -u roost`" : home_.daemon_log())};
  } catch (const std::runtime_error& error) {
    if (!was_cut_off_ || !request.has_submit()) throw;
    throw std::runtime_error{fmt::format(
        "{}\nThe submit was sent and its answer was lost, so the jobs may have been queued. Look in "
        "`roost queue` and `roost history` before you submit them again.",
        error.what())};
  }
}

protocol::PoolInfo Pool::describe() {
  protocol::Request request;
  request.set_describe_pool(true);
  return ask_for_pool(request);
}

protocol::PoolInfo Pool::look() {
  protocol::Request request;
  request.set_look_at_pool(true);
  return ask_for_pool(request);
}

protocol::PoolInfo Pool::describe_node() {
  if (!home_.is_shared() && !home_.is_member()) return describe();
  protocol::Request request;
  request.set_describe_node(true);
  return call(request).pool();
}

protocol::PoolInfo Pool::ask_for_pool(const protocol::Request& request) {
  protocol::PoolInfo info = call(request).pool();
  if (!caller_ && info.is_shared()) caller_ = {info.user(), info.user_is_administrator()};
  return info;
}

const Caller& Pool::caller() {
  if (!caller_ && home_.is_shared()) describe();
  return caller_ ? *caller_ : caller_.emplace();
}

protocol::Sets Pool::list_sets(const protocol::ListSets& request) {
  if (!request.ids().empty()) return named_sets(*this, {request.ids().begin(), request.ids().end()});
  return request.finished() ? finished_sets(*this, request) : page_of_sets(*this, request);
}

protocol::Sets Pool::queued_sets(const std::string& owner) {
  protocol::ListSets request;
  request.set_owner(owner);
  return list_sets(request);
}

protocol::Acted Pool::act(const protocol::Act& request) {
  protocol::Request outer;
  *outer.mutable_act() = request;
  return call(outer).acted();
}

protocol::Explanations Pool::explain(const protocol::Selection& jobs, bool in_full) {
  if (jobs.ranges().empty()) return {};
  protocol::Request request;
  *request.mutable_explain()->mutable_selection() = jobs;
  request.mutable_explain()->set_in_full(in_full);
  return call(request).explanations();
}

protocol::Counts Pool::watch(const protocol::Watch& request) {
  protocol::Request outer;
  *outer.mutable_watch() = request;
  // A wait may see any number of crashes, so only those that come with no answer in between count.
  while (true) {
    if (!socket_) describe();
    if (const auto reply = exchange(outer.SerializeAsString())) return reply->unfinished();
  }
}

bool Pool::is_running() { return socket_ || os::connect_to(home_.daemon_socket()); }

void Pool::revive() {
  const auto farewell = reader_.receive(socket_.fd());
  socket_.close();
  if (home_.is_shared() || (farewell && decode(*farewell).has_stopping())) throw PoolStopped{home_};
  describe_node();
}

}  // namespace roost::client

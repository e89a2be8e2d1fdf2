#include "daemon/link_process.h"

#include <sys/socket.h>

#include <algorithm>

#include "os/socket.h"
#include "os/spawn.h"

namespace roost::daemon {
namespace {

using namespace std::chrono_literals;

constexpr Duration shortest_pause = 100ms, longest_pause = 5s;
constexpr Duration patience_with_leaver = 2s;

}  // namespace

os::File start_link(std::vector<std::string> arguments, int journal) {
  arguments.insert(arguments.begin(), os::sibling_program("roost-link"));
  auto [ours, theirs] = os::socket_pair(SOCK_STREAM);
  os::spawn_detached(arguments, theirs.fd(), journal);
  return std::move(ours);
}

LinkProcess::LinkProcess(Loop& loop, int journal, OnNews on_news)
    : loop_{loop}, journal_{journal}, on_news_{std::move(on_news)}, next_start_{loop, [this] { start(); }} {}

void LinkProcess::run(std::vector<std::string> arguments) {
  arguments_ = std::move(arguments);
  pause_ = {};
  is_dismissed_ = channel_.has_value();
  if (channel_) channel_->finish();
  next_start_.set(current_time() + (channel_ ? patience_with_leaver : Duration{}));
}

void LinkProcess::start() try {
  channel_.reset();
  is_dismissed_ = false;
  failure_ = "roost-link has died";
  if (arguments_.empty()) return;
  started_at_ = current_time();
  channel_.emplace(
      loop_, start_link(arguments_, journal_), [this](const std::string& frame) { return take_news(frame); },
      [this] { mourn(); });
} catch (const std::exception& error) {
  failure_ = error.what();
  mourn();
}

bool LinkProcess::take_news(const std::string& frame) {
  protocol::LinkNews news;
  if (!news.ParseFromString(frame)) return false;
  if (!news.failure().empty()) {
    failure_ = news.failure();
    return false;
  }
  if (!is_dismissed_) on_news_(news);
  return true;
}

void LinkProcess::mourn() {
  channel_.reset();
  const Time now = current_time();
  if (is_dismissed_) return next_start_.set(now);
  if (now > started_at_ + longest_pause) pause_ = {};
  pause_ = std::clamp(2 * pause_, shortest_pause, longest_pause);
  next_start_.set(now + pause_);
  protocol::LinkNews news;
  news.set_failure(failure_);
  on_news_(news);
}

}  // namespace roost::daemon

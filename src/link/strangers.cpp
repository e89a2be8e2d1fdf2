#include "link/strangers.h"

#include <fcntl.h>

#include <algorithm>
#include <map>

namespace roost::link {

bool Strangers::add(const Endpoint& from, const os::File& connection, Time now) {
  if (const auto earlier = find(from); earlier != strangers_.end()) cut(earlier);
  if (strangers_.size() == most_) {
    std::map<std::string_view, int> crowds;
    for (const Stranger& stranger : strangers_) ++crowds[stranger.from.host];
    cut(std::ranges::max_element(strangers_, {}, [&](const Stranger& one) { return crowds[one.from.host]; }));
  }
  os::File copy{::fcntl(connection.fd(), F_DUPFD_CLOEXEC, 0)};
  if (!copy) return false;
  strangers_.push_back({from, std::move(copy), now});
  return true;
}

void Strangers::vouch_for(const Endpoint& from) {
  if (const auto stranger = find(from); stranger != strangers_.end()) strangers_.erase(stranger);
}

bool Strangers::may_open_stream(const Endpoint& from) {
  const auto stranger = find(from);
  if (stranger == strangers_.end()) return false;
  if (++stranger->streams <= streams_each) return true;
  cut(stranger);
  return false;
}

std::optional<Time> Strangers::cut_overdue(Time now) {
  // By the distance, since the clock may have been set back.
  while (!strangers_.empty() && std::chrono::abs(now - strangers_.front().since) >= stay)
    cut(strangers_.begin());
  return strangers_.empty() ? std::nullopt : std::optional{strangers_.front().since + stay};
}

Strangers::Place Strangers::find(const Endpoint& from) {
  return std::ranges::find(strangers_, from, &Stranger::from);
}

void Strangers::cut(Place stranger) {
  ::shutdown(stranger->connection.fd(), SHUT_RDWR);
  strangers_.erase(stranger);
}

}  // namespace roost::link

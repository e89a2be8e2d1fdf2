#include "controller/leases.h"

#include <algorithm>

namespace roost::controller {
namespace {

using namespace std::chrono_literals;

/// For clocks that run at different rates, and for a node that is slow to kill.
Duration margin_of(Duration lease) { return 2s + lease / 100; }

}  // namespace

void Leases::configure(const protocol::Policy& policy) {
  usual_ = policy.lease_ms() > 0 ? Duration{policy.lease_ms()} : 24h;
}

Duration Leases::elapsed(Time now) const {
  return elapsed_ + std::clamp(now - last_reading_, Duration{}, margin_of(usual_) / 2);
}

void Leases::read_clock(Time now) {
  elapsed_ = elapsed(now);
  last_reading_ = now;
}

void Leases::renew(const std::string& node, Time now) {
  read_clock(now);
  heard_at_[node] = elapsed_;
}

Duration Leases::time_left(const std::string& node, Duration lease, Time now) const {
  const auto heard = heard_at_.find(node);
  return (heard == heard_at_.end() ? Duration{} : heard->second) + lease + margin_of(lease) - elapsed(now);
}

void Leases::review_after(const std::string& node, Duration delay, Time now) {
  read_clock(now);
  cancel_review(node);
  reviews_.emplace(review_at_[node] = elapsed_ + delay, node);
}

void Leases::cancel_review(const std::string& node) {
  if (const auto review = review_at_.extract(node)) reviews_.erase({review.mapped(), node});
}

std::optional<std::string> Leases::take_due(Time now) {
  read_clock(now);
  if (reviews_.empty() || reviews_.begin()->first > elapsed_) return std::nullopt;
  std::string node = reviews_.begin()->second;
  cancel_review(node);
  return node;
}

std::optional<Time> Leases::next_look(Time now) const {
  if (reviews_.empty()) return std::nullopt;
  return look_towards(reviews_.begin()->first, now);
}

Time Leases::look_towards(Duration elapsed_then, Time now) const {
  return now + std::clamp(elapsed_then - elapsed(now), Duration{}, margin_of(usual_) / 4);
}

void Leases::forget(const std::string& node) {
  cancel_review(node);
  heard_at_.erase(node);
}

}  // namespace roost::controller

#include "client/outlook.h"

#include <fmt/core.h>

#include "text/calendar.h"
#include "text/quantities.h"
#include "text/strings.h"

namespace roost::client {
namespace {

using namespace std::chrono_literals;
using protocol::Cap;
using protocol::Explanation;
using protocol::Obstacle;

/// "in about 25m (at 15:40)". A forecast is not good to the second, so it should not look as if it were.
std::string when(Time start, Time now) {
  const auto wait = std::chrono::ceil<std::chrono::seconds>(start - now);
  if (wait <= 1s) return "at any moment";
  if (wait < 90s) return fmt::format("in about {}s", wait.count());
  const auto minutes = std::chrono::round<std::chrono::minutes>(wait);
  return fmt::format("in about {} ({})",
                     minutes < 1h ? fmt::format("{}m", minutes.count()) : text::format_duration(minutes),
                     text::calendar_time(wait < 20h ? "at %H:%M" : "on %F at %H:%M", to_millis(start)));
}

/// Nobody can tell when an outsider will end, but one that only computes delays a job for a limited time.
std::string outside_outlook(const Explanation& why, Time now) {
  if (why.outsiders_ignored_at() == 0) return "it can start once that use ends";
  const Time ignored_at = from_millis(why.outsiders_ignored_at());
  if (ignored_at <= now)
    return "it has waited long enough to start despite that, once no other job runs there";
  return "that stops delaying it " + when(ignored_at, now);
}

/// What has to happen first, where that is not the end of running jobs. Otherwise it is empty.
std::string condition(const Explanation& why, Time now) {
  const Obstacle::Kind kind = why.obstacle().kind();
  if (kind == Obstacle::DEPENDENCY || kind == Obstacle::EARLIER_RUN) return "it joins the line after that";
  if (kind == Obstacle::DRAINING) return "it can start after `roost resume`";
  if (kind == Obstacle::TROUBLE || kind == Obstacle::GPU_TROUBLE) return "it can start once that has passed";
  if (kind == Obstacle::NODE_AWAY) return "it can start once that machine is back";
  if (kind == Obstacle::ALLOCATION) return "it can start once an allocation has joined";
  if (kind == Obstacle::BEING_LEFT) return "it can start once they have left";
  if (kind == Obstacle::OUTSIDE_USE) return outside_outlook(why, now);
  if (kind == Obstacle::CAP && why.obstacle().cap().kind() == Cap::LEARNING)
    return "more can start once one has ended or has run for 30s";
  return "";
}

}  // namespace

std::string outlook(const Explanation& why, Time now) {
  if (std::string first = condition(why, now); !first.empty()) return first;
  if (why.expected_start() == 0) return "there is no telling when it will start";
  const std::string turn = why.has_reservation()     ? "has the reservation, and "
                           : why.starts_before() > 0 ? fmt::format("has {} ahead of it, and ",
                                                                   text::counted(why.starts_before(), "job"))
                                                     : "";
  return fmt::format("it {}should start {}{}", turn, when(from_millis(why.expected_start()), now),
                     why.is_guess() ? ", at a guess" : "");
}

bool has_forecast(const Explanation& why) { return why.expected_start() != 0 && condition(why, {}).empty(); }

}  // namespace roost::client

#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

#include "client/pool.h"
#include "overview/model.h"
#include "protocol/pages.h"

namespace roost::overview {

/// "there is no job 12.3"
struct NoSuchJob : std::runtime_error {
  using runtime_error::runtime_error;
};

/// No page has more.
inline constexpr std::uint32_t most_rows = protocol::rows_per_view;

struct SetQuery {
  enum class State { any, kept_back, waiting, held, running };
  enum class Order { id, owner, name, waiting, running };

  /// Sets that have such a job. One that is kept back waits or is held.
  State state = State::any;
  /// Empty is everyone.
  std::string owner;
  /// A part of the id, owner, name or command, in either case.
  std::string text;
  /// Only the children of this set, such as the nodes of a DAG.
  SetId parent = 0;
  Order order = Order::id;
  bool is_descending = false;
  std::uint32_t offset = 0, limit = 50;

  auto operator<=>(const SetQuery&) const = default;
};

/// Newest first.
struct FinishedQuery {
  std::string owner;
  /// The last id of the page before, or 0.
  SetId before = 0;
  std::uint32_t limit = 50;

  auto operator<=>(const FinishedQuery&) const = default;
};

struct TimelineQuery {
  Duration length = std::chrono::hours{1};
  /// Its end, unless that is now.
  std::optional<Time> to;
  /// Empty is all.
  std::string node, owner;
  /// Spans.
  std::uint32_t limit = 2000;

  auto operator<=>(const TimelineQuery&) const = default;
};

/// Asks the pool for what a view shows. Call it as often as every second: it keeps what does not change, and
/// gives an earlier answer again where a fresh one would be costly.
///
/// It never starts a pool or waits for one. A call throws client::PoolStopped or client::ControllerAway then,
/// and a later one works again. Other failures are std::runtime_error too, with a message for the user.
/// One thread at a time may use it, and its calls block.
class Viewer {
 public:
  explicit Viewer(Home home);
  ~Viewer();

  std::shared_ptr<const Snapshot> snapshot();

  /// The sets in the queue. Only those of the page are explained, so ask for what is shown.
  Page<Set> sets(const SetQuery& query);
  Page<Set> finished_sets(const FinishedQuery& query);

  /// In the queue or not. Throws NoSuchJob.
  SetDetail set(SetId id);

  /// A long history is read a little at each call, from its newest end.
  Timeline timeline(const TimelineQuery& query);

  /// After a change of our own, which the next answers must show.
  void forget_answers();

 private:
  struct Parts;
  std::unique_ptr<Parts> parts_;
};

}  // namespace roost::overview

#pragma once

#include <map>
#include <string_view>

#include "client/nodes.h"
#include "overview/model.h"
#include "overview/submissions.h"

// From the daemon's records to a view's rows.
namespace roost::overview {

/// The pool at a glance, with its parts found by name.
class Scene {
 public:
  explicit Scene(protocol::Glance glance);
  Scene(const Scene&) = delete;
  Scene& operator=(const Scene&) = delete;

  const protocol::Glance& glance() const { return glance_; }
  const protocol::PoolInfo& pool() const { return glance_.pool(); }
  Time now() const { return current_time() - clock_ahead_; }

  /// One with nothing in it if the pool has none of this name.
  const client::NodeStatus& node(std::string_view name) const;
  bool has_live_run(SetId id) const;
  /// The set must have one.
  const protocol::SetInfo& set(SetId id) const;

 private:
  protocol::Glance glance_;
  Duration clock_ahead_;
  std::map<std::string_view, const client::NodeStatus*> nodes_;
};

constexpr std::int64_t bytes_per_mib = std::int64_t{1} << 20;

constexpr std::optional<Time> unless_zero(std::int64_t millis) {
  return millis == 0 ? std::nullopt : std::optional{from_millis(millis)};
}

Amounts booked_by(const protocol::Run& run);
/// The labels of the cards that it has booked.
std::vector<std::string> cards_of(const protocol::Run& run, const protocol::Node& node);
/// As last measured.
Use use_of(const protocol::Run& run, const client::NodeStatus& node);
void add(Use& sum, const Use& use);

/// For a job that has a live run. Without a description, its set's name and command stand in.
Job job_row(const Scene& scene, JobId id, const protocol::JobRecord& record, const Description* description);

/// Without its reason or its forecast.
Set set_row(const protocol::SetInfo& set, const Description* description);

Forecast forecast_of(const protocol::Explanation& why, Time now);

}  // namespace roost::overview

#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "protocol/explanation.pb.h"
#include "protocol/job.pb.h"

namespace roost::controller {

/// The nodes that have reported, and which of them take jobs.
class Nodes {
 public:
  struct Known {
    protocol::Node description;
    bool is_connected = true;
    protocol::Sighting sighting;
    /// Jobs that the sighting shows on cards which they have not booked. To those cards, they are outsiders.
    std::vector<protocol::Outsider> trespassers;
    /// When a run last ended on each. Only a later sighting shows that its processes have left.
    std::map<std::string, std::int64_t> cards_left_at;
  };

  explicit Nodes(const protocol::Drains& drains);

  void meet(const protocol::Node& node);
  /// Null if it has not reported.
  Known* find(const std::string& name);
  /// Blank if it has not reported.
  const protocol::Node& description_of(const std::string& name) const;
  const std::map<std::string, Known>& all() const { return known_; }

  std::vector<protocol::Node> taking_jobs() const { return those_that_take_jobs(true); }
  std::vector<protocol::Node> resting() const { return those_that_take_jobs(false); }
  /// Why a connected node takes none, if one does not.
  std::optional<protocol::Obstacle> hindrance() const;

  void drain(const protocol::Drain& drain) { drains_[drain.node()] = drain; }
  void resume(const std::string& name) { drains_.erase(name); }
  /// Null unless it is being drained.
  const protocol::Drain* drain_of(const std::string& name) const;
  protocol::Drains drains() const;

 private:
  std::vector<protocol::Node> those_that_take_jobs(bool whether) const;
  std::optional<protocol::Obstacle> hindrance_of(const protocol::Node& node) const;

  std::map<std::string, Known> known_;
  std::map<std::string, protocol::Drain> drains_;
};

}  // namespace roost::controller

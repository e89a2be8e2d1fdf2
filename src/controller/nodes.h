#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "ads/node_list.h"
#include "model/time.h"
#include "protocol/cluster.pb.h"
#include "protocol/explanation.pb.h"

namespace roost::controller {

/// The pool's machines, the controller's own among them, and which of them take jobs.
class Nodes {
 public:
  struct Known {
    /// With what NODES_FILE says of it.
    protocol::Node description;
    /// As it last described itself.
    protocol::Node own_description;
    bool is_connected = false;
    /// Since the scheduler was made, which therefore cannot place jobs here.
    bool has_changed = false;
    protocol::Contact contact;
    protocol::Sighting sighting;
    /// Jobs that the sighting shows on cards which they have not booked. To those cards, they are outsiders.
    std::vector<protocol::Outsider> trespassers;
    /// When a run last ended on each. Only a later sighting shows that its processes have left.
    std::map<std::string, std::int64_t> cards_left_at;
    /// Runs of no job's that it had when it last connected, until they have ended.
    std::set<std::uint64_t> strays;
    std::uint32_t failed_starts_in_a_row = 0;
    /// Empty unless it is set aside.
    std::string set_aside_for;
    /// An allocation that is being given back.
    bool is_closing = false;

    /// Why it can start no job, in its own view or in ours. Empty if it can.
    const std::string& trouble() const {
      return description.trouble().empty() ? set_aside_for : description.trouble();
    }
  };

  Nodes(const protocol::Policy& policy, const protocol::Drains& drains);

  /// Applies a new NODES_FILE.
  void configure(const protocol::Policy& policy);

  /// Lists the node, or replaces its description. Returns whether more has changed than its load and trouble.
  bool describe(protocol::Node node);
  void remove(const std::string& name);
  /// Null if it is not listed.
  Known* find(const std::string& name);
  /// Blank if it is not listed.
  const protocol::Node& description_of(const std::string& name) const;
  const std::map<std::string, Known>& all() const { return known_; }

  /// Why it takes no jobs, if it takes none.
  std::optional<protocol::Obstacle> hindrance_of(const std::string& name) const;
  /// Whether it takes jobs, and is as the scheduler knows it.
  bool is_open(const std::string& name) const;
  void note_new_scheduler();

  /// A few in a row set it aside, and each further one does for twice as long. Returns whether this one has.
  bool note_failed_start(const std::string& name, const std::string& why, Time now);
  /// One whose pause is over, and which takes jobs again.
  std::optional<std::string> take_rested(Time now);
  std::optional<Time> next_rested() const;
  void set_back(Duration step);

  void drain(const protocol::Drain& drain) { drains_[drain.node()] = drain; }
  void resume(const std::string& name) { drains_.erase(name); }
  /// Null unless it is being drained.
  const protocol::Drain* drain_of(const std::string& name) const;
  /// An empty one removes it, and the reason of a drain too, which would show in its place.
  void set_note(const std::string& name, const std::string& note);
  /// Whether it can be drained: it has joined, or NODES_FILE says that it will.
  bool is_expected(const std::string& name) const;
  /// With the notes.
  protocol::Drains drains() const;

 private:
  void inherit_marks(const std::string& name);

  ads::NodeList list_;
  std::map<std::string, Known> known_;
  std::map<std::string, protocol::Drain> drains_;
  std::map<std::string, std::string> notes_;
  std::set<std::pair<Time, std::string>> set_aside_until_;
};

}  // namespace roost::controller

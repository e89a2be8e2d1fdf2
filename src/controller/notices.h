#pragma once

#include <map>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "controller/change.h"
#include "controller/queue.h"

namespace roost::protocol {
class Notice;
}

namespace roost::controller {

/// Decides what users are told, and when. A set has one draft, however many jobs it has, and the nodes of a
/// DAG share their driver's. A set that asks for nothing has none, and costs nothing here.
class Notices {
 public:
  Notices(Queue& queue, const std::map<SetId, std::string>& stored_drafts);
  ~Notices();

  /// For jobs that have entered the queue, or are about to be edited or retried.
  void consider(const protocol::Stretch& jobs);
  /// Before the queue takes the change. Returns whether due() must be called once it has.
  bool note(const Change& change);
  /// What that change has made due. These come with their sets.
  std::vector<protocol::Notice> due(SetId changed, Time now);

  void take_changes(store::Changes& changes);

 private:
  struct Draft;

  /// The set itself, or the outermost DAG that it belongs to.
  SetId subject_of(SetId set) const;

  Queue& queue_;
  std::map<SetId, std::unique_ptr<Draft>> drafts_;
  std::set<SetId> changed_;
};

}  // namespace roost::controller

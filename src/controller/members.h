#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "model/time.h"
#include "protocol/client.pb.h"
#include "store/contents.h"

namespace roost::controller {

/// The nodes that belong to the pool, the invitations for more, and what the store has yet to hear of both.
class Members {
 public:
  /// What an enrolment is held to.
  struct Pool {
    const std::string& host;
    /// Empty if it is shared.
    const std::string& owner;
  };

  Members(std::vector<protocol::Member> members, protocol::Invitations invitations);

  /// Null if there is none of that name.
  const protocol::Member* find(const std::string& name) const;
  const std::map<std::string, protocol::Member>& all() const { return members_; }
  const std::set<std::string>& awaited() const { return awaited_; }

  /// Returns when it expires. This and the next throw Refusal.
  Time invite(const protocol::Invite& request, Time now);
  /// Returns whether that has used an invitation.
  bool enrol(const protocol::Enrol& request, const Pool& pool, Time now);

  /// For one that has shown its allocation's secret. It throws Refusal too.
  void enrol_allocation(const protocol::Enrol& request, std::uint64_t allocation, const Pool& pool, Time now);

  /// The rest are for nodes that are members.
  void describe(const protocol::Node& node);
  void set_dead(const std::string& name, bool whether);
  /// Returns whether it was awaited.
  bool stop_awaiting(const std::string& name);
  void remove(const std::string& name);

  bool has_changes() const { return !changed_.empty() || have_invitations_changed_; }
  void take_changes(store::Changes& changes);

 private:
  protocol::Invitation* find_invitation(const std::string& secret);
  void check_newcomer(const protocol::Enrol& request, const Pool& pool) const;
  protocol::Member& edit(const std::string& name);

  std::map<std::string, protocol::Member> members_;
  std::set<std::string> awaited_, changed_;
  protocol::Invitations invitations_;
  bool have_invitations_changed_ = false;
};

}  // namespace roost::controller

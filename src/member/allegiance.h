#pragma once

#include <functional>
#include <optional>
#include <string>

#include "daemon/joining.h"
#include "member/lifeline.h"
#include "member/steward.h"

namespace roost::member {

/// `roost join` and `roost leave` on a machine that is a node already, one at a time.
class Allegiance {
 public:
  /// If the membership `has_changed`, the daemon must start anew.
  using OnReply = std::function<void(protocol::Reply, bool has_changed)>;

  Allegiance(Loop& loop, const Home& home, int journal, const Steward& steward, Lifeline& lifeline);

  /// These throw, with a message that is ready to print, or else call back once.
  void join(const protocol::Join& request, OnReply on_reply);
  void leave(OnReply on_reply);

  bool is_leaving() const { return is_leaving_; }
  void note_removal();

 private:
  void require_idle() const;
  void require_no_jobs() const;
  void enrol(const protocol::Join& request);
  void try_address(const std::string& address);
  void take_trial(const os::File& pipe, const protocol::Opened& opened);
  void finish_leaving();
  void conclude(protocol::Reply reply);

  Loop& loop_;
  const Home& home_;
  int journal_;
  const Steward& steward_;
  Lifeline& lifeline_;
  OnReply on_reply_;
  std::optional<daemon::Joining> joining_;
  /// A second link, so that a mistyped address costs the first nothing.
  std::optional<Uplink> trial_;
  std::optional<Knock> knock_;
  bool is_leaving_ = false;
  Timer patience_;
};

}  // namespace roost::member

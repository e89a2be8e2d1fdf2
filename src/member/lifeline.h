#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <set>
#include <string>

#include "config/home.h"
#include "daemon/channel.h"
#include "member/uplink.h"

namespace roost::member {

/// The agent pipe. It is opened again for as long as it takes, and each beat that comes back on it renews the
/// leases of this node's runs.
class Lifeline {
 public:
  struct Callbacks {
    /// The leases are fresh, and the controller waits for a list of all runs.
    Callback on_contact;
    std::function<void(protocol::ToNode)> on_message;
    Callback on_loss;
    /// Follows a loss if the controller has stopped answering, so that other pipes are most likely dead too.
    Callback on_silence;
    /// The controller says that this node is none of its members.
    Callback on_removal;
  };
  Lifeline(Loop& loop, const Home& home, int journal, Callbacks callbacks);

  const protocol::Joined& joined() const { return joined_; }
  const Uplink& uplink() const { return uplink_; }

  bool is_up() const { return is_up_; }
  /// Whether it is down for another reason than that we have only just started.
  bool is_in_outage() const { return !is_up_ && !told_.empty(); }
  bool is_removed() const { return is_removed_; }
  /// Why it is not up, as a sentence without its full stop.
  const std::string& trouble() const { return trouble_; }
  /// The epoch if there has been none since we started.
  Time last_contact() const { return last_contact_; }

  /// What is sent while it is not up is dropped: the list that follows the next contact makes up for it.
  void send(const protocol::FromNode& message);
  /// Calls back when the controller has read all that was sent, unless the pipe is lost first or this is
  /// called again.
  void await_receipt(Callback callback);
  /// Takes a new pipe, so that no order which is on its way arrives.
  void start_over();

 private:
  void try_again();
  void knock();
  void take_opened(os::File pipe, const protocol::Opened& opened);
  void take_refusal(const protocol::Opened& opened);
  void beat();
  bool take_frame(const std::string& frame);
  void take_echo(const protocol::Beat& echo);
  void settle_address();
  void lose(std::string why);
  void complain(std::string trouble);
  void remember(const protocol::Joined& joined);

  Loop& loop_;
  const Home& home_;
  Callbacks callbacks_;
  protocol::Joined joined_;
  Uplink uplink_;
  std::optional<Knock> knock_;
  std::optional<daemon::Channel> pipe_;

  bool is_up_ = false, is_removed_ = false;
  std::string trouble_;
  /// Why the pipe has ended, when it does.
  std::string fault_;
  /// What the journal has heard of this outage.
  std::set<std::string> told_;
  Time last_contact_;
  Duration pace_, round_trip_{};
  /// By the clock of launch::boot_ms.
  std::int64_t last_beat_ = 0, awaited_beat_ = 0, up_since_ = 0;
  Callback on_receipt_;
  Timer next_try_, next_beat_, silence_;
};

}  // namespace roost::member

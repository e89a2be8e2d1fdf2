#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>

#include "config/home.h"
#include "controller/effects.h"
#include "daemon/channel.h"
#include "daemon/entrance.h"

namespace roost::daemon {

/// Runs each voyage as `roost-overflow voyage`, with the identity of the outlet's owner, and sees that it
/// gets one report. A voyage that we no longer listen to goes on, and the outlet's next waits for it.
class Voyages {
 public:
  struct Parts {
    Loop& loop;
    const Home& home;
    int journal;
    /// This machine.
    const protocol::Node& node;
    Entrance& entrance;
    std::function<void(const std::string& tag, const protocol::VoyageReport&)> on_report;
  };
  explicit Voyages(Parts parts);
  Voyages(const Voyages&) = delete;
  Voyages& operator=(const Voyages&) = delete;
  ~Voyages();

  /// The report never comes before this has returned.
  void begin(const protocol::Voyage& voyage);
  /// For a controller that has taken another's place.
  void abandon_all();

 private:
  struct UnderWay;

  void set_out(UnderWay& voyage);
  void complete_tickets(UnderWay& voyage) const;
  void finish(const std::string& tag);

  Parts parts_;
  /// By tag.
  std::map<std::string, std::shared_ptr<UnderWay>> under_way_;
};

}  // namespace roost::daemon

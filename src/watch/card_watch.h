#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "watch/census.h"
#include "watch/watch.pb.h"

namespace roost::watch {

/// The circumstances of one look.
struct Scene {
  const Look& look;
  const ProcessTable& table;
  const Forebears& forebears;
  /// An uptime.
  Duration now;
  /// Use that is briefer than this is a burst.
  Duration window;
};

/// Follows one card, and says whose the processes are that the driver lists on it.
class CardWatch {
 public:
  /// A process outside the queue.
  struct Visitor {
    pid_t pid = 0;
    protocol::CardHold hold;
    /// Its time as more than a small and idle presence.
    Streak streak;
  };
  struct Finding {
    protocol::CardUse use;
    std::map<std::uint64_t, protocol::CardHold> runs;
    std::vector<Visitor> visitors;
  };

  Finding look(const Scene& scene, const std::string& id, const Activity& activity);

 private:
  struct Guest {
    enum class Kind { job, leaver, outsider };
    Kind kind = Kind::outsider;
    std::uint64_t run = 0;
    /// It came between these two looks.
    Time absent_at, seen_at;
    bool came_as_a_run_ended = false, was_in_sight = false;
    std::optional<Duration> worked_at;
    Streak streak;
  };

  Guest identify(const Scene& scene, pid_t pid) const;
  std::optional<double> load_of_sole_party(const Activity& activity,
                                           const std::map<pid_t, Guest>& guests) const;

  std::map<pid_t, Guest> guests_;
  Time last_at_;
};

}  // namespace roost::watch

#pragma once

#include <cstdint>
#include <string>
#include <variant>
#include <vector>

#include "ads/slot_ads.h"
#include "classad/ad.h"
#include "model/time.h"

namespace roost::scheduler {

/// The machine has less than this in all, or none: waiting cannot help.
struct TooLittle {
  std::string resource;
  std::int64_t wanted, total;
};
struct InUse {
  std::string resource;
  std::int64_t wanted, free;
};
struct RequestIsNoAmount {
  std::string attribute;
};
struct RequirementsUnmet {
  std::string clause;
};
/// The machine's START expression is not true for this job.
struct MachineRefuses {};
struct Deferred {
  Time until;
};
using Refusal =
    std::variant<TooLittle, InUse, RequestIsNoAmount, RequirementsUnmet, MachineRefuses, Deferred>;

/// A machine as matching sees it.
class Machine {
 public:
  Machine(const protocol::Node& node, ads::Resources free);

  const protocol::Node& node() const { return *node_; }
  const ads::Resources& free() const { return free_; }
  const classad::Ad& ad() const { return ad_; }
  /// Whether its START expression may change its mind as time passes.
  bool reads_clock() const { return reads_clock_; }

  void set_free(ads::Resources free);
  void book(const ads::Resources& booking);

 private:
  const protocol::Node* node_;
  ads::Resources free_;
  classad::Ad ad_;
  bool reads_clock_;
};

/// What the job would book if it started on the machine now, or why it cannot. Placing and explaining both
/// call this.
std::variant<ads::Resources, Refusal> match(const classad::Ad& job, const Machine& machine, Time now);

/// The attributes of a job that `match` starts from on this node.
std::vector<std::string> matched_attributes(const protocol::Node& node);

/// Jobs of the local and scheduler universes book nothing.
bool is_slotless(const classad::Ad& job);

}  // namespace roost::scheduler

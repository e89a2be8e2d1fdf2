#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <vector>

#include "ads/slot_ads.h"
#include "model/ids.h"

namespace roost::controller {

/// The runs that may have processes, and what each of them holds of the machine.
class Bookings {
 public:
  /// Books the job's run while it is live, and frees it after. Returns whether it freed anything.
  bool update(const protocol::Stretch& job);

  std::optional<JobId> job_of(RunId run) const;
  std::vector<JobId> jobs() const;

  ads::Resources free_on(const protocol::Node& node) const;
  std::uint32_t lowest_free_slot() const;
  std::size_t slotless() const { return runs_.size() - slots_.size(); }

 private:
  std::map<RunId, JobId> runs_;
  std::map<std::uint32_t, ads::Resources> slots_;
};

}  // namespace roost::controller

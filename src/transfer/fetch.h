#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "protocol/worker.pb.h"
#include "transfer/cache.h"
#include "transfer/inputs.h"
#include "transfer/line.h"

namespace roost::transfer {

/// Brings a run's inputs to its node. It outlasts a line, and asks the next only for what is still missing.
class Fetch {
 public:
  explicit Fetch(const protocol::TransferPlan& plan) : plan_{plan}, sandbox_{plan.scratch()} {}

  /// Takes the entries that follow an Offer, each from the cache or else from the line.
  void take(Line& line, bool inputs_recur);

  const Sandbox& sandbox() const { return sandbox_; }
  std::uint64_t bytes() const { return bytes_; }

 private:
  using Numbers = std::vector<std::uint32_t>;

  bool take_from(const InputCache& cache, const wire::Entry& entry);
  void take_from(Line& line, Numbers wanted, InputCache* cache);
  void require_inside(const std::string& name) const;
  /// Returns its path.
  std::string place(const wire::Entry& entry, const Fill& fill);

  const protocol::TransferPlan& plan_;
  Sandbox sandbox_;
  std::vector<wire::Entry> offered_;
  /// The version of each name in the scratch folder.
  std::map<std::string, std::uint64_t> placed_;
  /// Those of them that are links, through which nothing is written.
  std::set<std::string> links_;
  std::uint64_t bytes_ = 0;
};

}  // namespace roost::transfer

#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <system_error>

#include "protocol/worker.pb.h"
#include "transfer/delivery.h"
#include "transfer/outputs.h"

namespace roost::transfer {

/// A path on the submit host, in the part that the plan gives and the part that the job has chosen.
struct Place {
  std::string planned, chosen;
  std::string path() const;
};

/// Where the outputs of a run belong. Nothing here touches a file.
class Destinations {
 public:
  Destinations(const protocol::TransferPlan& plan, Return returns);

  /// A remap may name an output as it arrives or as the job knew it. Nothing if the plan asks for no such
  /// output.
  std::optional<Place> of(const std::string& name, const std::string& known_as, Item::Kind kind) const;

 private:
  std::optional<Place> as_listed(const std::string& name) const;
  std::optional<Place> as_remapped(const std::string& name, Item::Kind kind) const;

  const protocol::TransferPlan& plan_;
  Return returns_;
  std::set<std::string> listed_;  // The empty name stands for any.
  std::map<std::string, std::string> remaps_;
};

/// The half of staging out that is on the submit host: it puts outputs in place, or saves them as a
/// checkpoint.
class Homecoming {
 public:
  Homecoming(const protocol::TransferPlan& plan, Return returns) : plan_{plan}, returns_{returns} {}

  void add(const Item& item, const Fill& fill, const std::string& destination);
  void add_failure(const std::system_error& error) { delivery_.add_failure(error); }

  /// Returns the bytes delivered. All that can be is on disk before it returns or throws.
  std::uint64_t finish();

 private:
  const protocol::TransferPlan& plan_;
  Return returns_;
  Delivery delivery_;
  bool is_empty_ = true;
};

/// Where a checkpoint is put together.
inline std::string next_checkpoint(const protocol::TransferPlan& plan) { return plan.checkpoint() + ".new"; }

}  // namespace roost::transfer

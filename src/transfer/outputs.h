#pragma once

#include <map>
#include <optional>
#include <string>
#include <system_error>

#include "protocol/worker.pb.h"
#include "transfer/listing.h"
#include "transfer/staging.h"

// The half of staging out that is on the run's node. homecoming.h has the other.
namespace roost::transfer {

enum class Return { nothing, outputs, checkpoint };
Return what_returns(const protocol::TransferPlan& plan, Ending ending);

struct Outputs {
  std::map<std::string, Item> items;
  /// The first reason why one is missing.
  std::optional<std::system_error> failure;
};

/// The listed outputs, or without a list every file that is new or changed.
Outputs find_outputs(const protocol::TransferPlan& plan, const std::string& manifest_path, Ending ending);

/// The path that the job gave an output, or empty if that is outside the scratch folder.
std::string known_as(const protocol::TransferPlan& plan, const Item& item);

}  // namespace roost::transfer

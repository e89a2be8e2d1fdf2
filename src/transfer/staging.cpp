#include "transfer/staging.h"

#include "transfer/homecoming.h"
#include "transfer/inputs.h"
#include "transfer/outputs.h"

namespace roost::transfer {

std::uint64_t stage_in(const protocol::TransferPlan& plan, const std::string& manifest_path) {
  make_folders_of_streams(plan);
  Sandbox sandbox{plan.scratch()};
  std::uint64_t bytes = 0;
  for (const auto& [name, input] : list_inputs(plan))
    bytes += sandbox.place(name, input, copy_of(input.item.source));
  sandbox.save_manifest(manifest_path);
  return bytes;
}

std::uint64_t stage_out(const protocol::TransferPlan& plan, const std::string& manifest_path, Ending ending) {
  const Return returns = what_returns(plan, ending);
  const Outputs outputs = find_outputs(plan, manifest_path, ending);
  const Destinations destinations{plan, returns};
  Homecoming homecoming{plan, returns};
  for (const auto& [name, item] : outputs.items) {
    if (const auto place = destinations.of(name, known_as(plan, item), item.kind))
      homecoming.add(item, copy_of(item.source), place->path());
  }
  if (outputs.failure) homecoming.add_failure(*outputs.failure);
  return homecoming.finish();
}

}  // namespace roost::transfer

#include "transfer/outputs.h"

#include <algorithm>

#include "os/exists.h"
#include "transfer/manifest.h"
#include "transfer/paths.h"

namespace roost::transfer {
namespace {

using protocol::TransferPlan;

/// People list their `output` and `error` files too, which get home by themselves.
bool is_stream(const TransferPlan& plan, const std::string& entry) {
  const auto at_home = [&](const std::string& path) {
    return normal_path(join_path(plan.directory(), path));
  };
  return std::ranges::count(plan.streams(), at_home(entry), at_home) > 0 &&
         !os::exists(join_path(plan.scratch(), entry));
}

}  // namespace

Return what_returns(const TransferPlan& plan, Ending ending) {
  if (plan.stays_in_place()) return Return::nothing;
  if (ending.how == Ending::How::stopped) {
    if (plan.when() != TransferPlan::ON_EXIT_OR_EVICT) return Return::nothing;
    return plan.checkpoint().empty() ? Return::outputs : Return::checkpoint;
  }
  const bool succeeded = ending.how == Ending::How::exited && ending.number == plan.success_exit_code();
  return plan.when() == TransferPlan::ON_SUCCESS && !succeeded ? Return::nothing : Return::outputs;
}

Outputs find_outputs(const TransferPlan& plan, const std::string& manifest_path, Ending ending) {
  const Return returns = what_returns(plan, ending);
  if (returns == Return::nothing) return {};
  Manifest manifest{plan.scratch()};
  manifest.load(manifest_path);
  // In a checkpoint files keep the paths that the job gave them, which is where its next run looks.
  Listing::Rules rules{
      .base = plan.scratch(),
      .preserve_relative_paths = plan.preserve_relative_paths() || returns == Return::checkpoint,
      .not_in_base = {".job.ad", ".machine.ad", base_name(plan.executable())}};
  if (!manifest.mentions("tmp")) rules.not_in_base.insert("tmp");

  Listing listing{std::move(rules)};
  if (!plan.lists_outputs()) listing.add(".");
  for (const std::string& entry : plan.outputs()) {
    if (!is_stream(plan, entry)) listing.add(entry);
  }
  Outputs outputs{listing.items()};
  if (!plan.lists_outputs()) {
    std::erase_if(outputs.items, [&](const auto& named) {
      return named.second.kind == Item::Kind::folder || manifest.is_unchanged(named.first);
    });
  }
  // A job that did not get to its end is not blamed for the files that it had yet to write.
  const auto failure = std::ranges::find_if(listing.failures(), [&](const std::system_error& error) {
    return ending.how == Ending::How::exited || error.code().value() != ENOENT;
  });
  if (failure != listing.failures().end()) outputs.failure = *failure;
  return outputs;
}

std::string known_as(const TransferPlan& plan, const Item& item) {
  if (!item.source.starts_with(plan.scratch() + '/')) return {};
  std::string path = normal_path(item.source.substr(plan.scratch().size() + 1));
  return leads_out(path) ? "" : path;
}

}  // namespace roost::transfer

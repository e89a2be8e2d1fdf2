#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <optional>

#include "os/error.h"
#include "os/sync.h"
#include "os/tree.h"
#include "transfer/copy.h"
#include "transfer/delivery.h"
#include "transfer/listing.h"
#include "transfer/manifest.h"
#include "transfer/paths.h"
#include "transfer/staging.h"

namespace roost::transfer {
namespace {

using protocol::TransferPlan;

struct Outputs {
  std::map<std::string, Item> items;
  std::vector<std::system_error> failures;
};

/// People list their `output` and `error` files too, which are written in place and so are home already.
bool is_stream(const TransferPlan& plan, const std::string& entry) {
  const auto at_home = [&](const std::string& path) {
    return normal_path(join_path(plan.directory(), path));
  };
  return std::ranges::count(plan.streams(), at_home(entry), at_home) > 0 &&
         ::access(join_path(plan.scratch(), entry).c_str(), F_OK) < 0;
}

/// The listed outputs, or without a list every file that is new or changed.
Outputs find_outputs(const TransferPlan& plan, const std::string& manifest_path,
                     bool preserve_relative_paths) {
  Manifest manifest{plan.scratch()};
  manifest.load(manifest_path);
  Listing::Rules rules{.base = plan.scratch(),
                       .preserve_relative_paths = preserve_relative_paths,
                       .not_in_base = {".job.ad", ".machine.ad", base_name(plan.executable())}};
  if (!manifest.mentions("tmp")) rules.not_in_base.insert("tmp");

  Listing listing{std::move(rules)};
  if (!plan.lists_outputs()) listing.add(".");
  for (const std::string& entry : plan.outputs()) {
    if (!is_stream(plan, entry)) listing.add(entry);
  }
  Outputs outputs{listing.items(), listing.failures()};
  if (!plan.lists_outputs()) {
    std::erase_if(outputs.items, [&](const auto& named) {
      return named.second.kind == Item::Kind::folder || manifest.is_unchanged(named.first);
    });
  }
  return outputs;
}

/// A job that did not get to its end is not blamed for the files that it had yet to write.
void forgive_missing(Outputs& outputs) {
  std::erase_if(outputs.failures,
                [](const std::system_error& error) { return error.code().value() == ENOENT; });
}

std::uint64_t finish(Delivery& delivery, const Outputs& outputs) {
  const std::uint64_t bytes = delivery.finish();
  if (!outputs.failures.empty()) throw std::system_error{outputs.failures.front()};
  return bytes;
}

class Remaps {
 public:
  explicit Remaps(const TransferPlan& plan) : plan_{plan} {
    for (const auto& remap : plan.remaps()) targets_.try_emplace(normal_path(remap.from()), remap.to());
  }

  /// A remap may name an output as it arrives or as the job knew it.
  std::string destination(const std::string& name, const Item& item) const {
    auto target = find(name, item);
    if (!target && item.source.starts_with(plan_.scratch() + '/')) {
      target = find(normal_path(item.source.substr(plan_.scratch().size() + 1)), item);
    }
    return join_path(plan_.directory(), target.value_or(name));
  }

 private:
  /// By the remap of the name itself, or else of the nearest folder above it.
  std::optional<std::string> find(const std::string& name, const Item& item) const {
    for (std::string from = name; !from.empty(); from = parent_path(from)) {
      const auto found = targets_.find(from);
      if (found == targets_.end()) continue;
      const std::string& to = found->second;
      if (to == "/dev/null") return to;
      if (from != name) return join_path(to, name.substr(from.size() + 1));
      return to.ends_with('/') && item.kind != Item::Kind::folder ? to + base_name(name) : to;
    }
    return std::nullopt;
  }

  const TransferPlan& plan_;
  std::map<std::string, std::string> targets_;
};

std::uint64_t bring_back(const TransferPlan& plan, const std::string& manifest_path, Ending ending) {
  Outputs outputs = find_outputs(plan, manifest_path, plan.preserve_relative_paths());
  if (ending.how == Ending::How::killed) forgive_missing(outputs);
  const Remaps remaps{plan};
  Delivery delivery;
  for (const auto& [name, item] : outputs.items) delivery.add(item, remaps.destination(name, item));
  return finish(delivery, outputs);
}

/// Renamed first, so that no run ever finds half a checkpoint.
void remove_checkpoint(const std::string& path) {
  const std::string old = path + ".old";
  os::remove_tree(old);
  if (std::rename(path.c_str(), old.c_str()) == 0) os::remove_tree(old);
}

/// Files keep the paths that the job gave them, which is where its next run looks.
std::uint64_t save_checkpoint(const TransferPlan& plan, const std::string& manifest_path) {
  Outputs outputs = find_outputs(plan, manifest_path, true);
  forgive_missing(outputs);
  if (outputs.items.empty() && outputs.failures.empty()) return 0;

  const std::string fresh = plan.checkpoint() + ".new";
  os::remove_tree(fresh);
  make_folders(fresh, 0700);
  Delivery delivery;
  for (const auto& [name, item] : outputs.items) delivery.add(item, join_path(fresh, name));
  const std::uint64_t bytes = finish(delivery, outputs);

  remove_checkpoint(plan.checkpoint());
  os::check(std::rename(fresh.c_str(), plan.checkpoint().c_str()), "replace", plan.checkpoint());
  os::sync_paths(std::array{parent_path(plan.checkpoint())});
  return bytes;
}

}  // namespace

std::uint64_t stage_out(const TransferPlan& plan, const std::string& manifest_path, Ending ending) {
  const bool keeps_checkpoints = plan.when() == TransferPlan::ON_EXIT_OR_EVICT && !plan.checkpoint().empty();
  if (ending.how == Ending::How::stopped) return keeps_checkpoints ? save_checkpoint(plan, manifest_path) : 0;

  const bool succeeded = ending.how == Ending::How::exited && ending.number == plan.success_exit_code();
  if (plan.when() == TransferPlan::ON_SUCCESS && !succeeded) return 0;
  const std::uint64_t bytes = bring_back(plan, manifest_path, ending);
  if (keeps_checkpoints) remove_checkpoint(plan.checkpoint());
  return bytes;
}

}  // namespace roost::transfer

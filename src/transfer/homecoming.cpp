#include "transfer/homecoming.h"

#include <array>
#include <cstdio>

#include "os/error.h"
#include "os/sync.h"
#include "os/tree.h"
#include "transfer/paths.h"

namespace roost::transfer {
namespace {

using protocol::TransferPlan;

/// What follows a folder in a path that is within it.
std::string rest_of(const std::string& path, const std::string& folder) {
  return path == folder ? "" : path.substr(folder.size() + 1);
}

/// Renamed first, so that no run ever finds half a checkpoint.
void remove_checkpoint(const std::string& path) {
  const std::string old = path + ".old";
  os::remove_tree(old);
  if (std::rename(path.c_str(), old.c_str()) == 0) os::remove_tree(old);
}

}  // namespace

std::string Place::path() const { return join_path(planned, chosen); }

Destinations::Destinations(const TransferPlan& plan, Return returns) : plan_{plan}, returns_{returns} {
  if (!plan.lists_outputs()) listed_.emplace();
  for (const std::string& entry : plan.outputs())
    listed_.insert(name_of(entry, plan.preserve_relative_paths()));
  for (const auto& remap : plan.remaps()) remaps_.try_emplace(normal_path(remap.from()), remap.to());
}

std::optional<Place> Destinations::of(const std::string& name, const std::string& known_as,
                                      Item::Kind kind) const {
  if (returns_ == Return::nothing) return std::nullopt;
  if (returns_ == Return::checkpoint) return Place{next_checkpoint(plan_), name};
  auto listed = as_listed(name);
  if (!listed) return std::nullopt;
  auto remapped = as_remapped(name, kind);
  if (!remapped) remapped = as_remapped(known_as, kind);
  return remapped ? remapped : listed;
}

std::optional<Place> Destinations::as_listed(const std::string& name) const {
  for (std::string entry = name; !entry.empty(); entry = parent_path(entry)) {
    if (listed_.contains(entry)) return Place{join_path(plan_.directory(), entry), rest_of(name, entry)};
  }
  if (listed_.contains("")) return Place{plan_.directory(), name};
  return std::nullopt;
}

/// By the remap of the name itself, or else of the nearest folder above it.
std::optional<Place> Destinations::as_remapped(const std::string& name, Item::Kind kind) const {
  for (std::string from = name; !from.empty() && !remaps_.empty(); from = parent_path(from)) {
    const auto found = remaps_.find(from);
    if (found == remaps_.end()) continue;
    const std::string to = join_path(plan_.directory(), found->second);
    if (to == "/dev/null") return Place{to};
    if (from == name && to.ends_with('/') && kind != Item::Kind::folder) return Place{to + base_name(name)};
    return Place{to, rest_of(name, from)};
  }
  return std::nullopt;
}

void Homecoming::add(const Item& item, const Fill& fill, const std::string& destination) {
  if (std::exchange(is_empty_, false) && returns_ == Return::checkpoint) {
    os::remove_tree(next_checkpoint(plan_));
    make_folders(next_checkpoint(plan_), 0700);
  }
  delivery_.add(item, fill, destination);
}

std::uint64_t Homecoming::finish() {
  const std::uint64_t bytes = delivery_.finish();
  const std::string& checkpoint = plan_.checkpoint();
  if (returns_ == Return::checkpoint && !is_empty_) {
    remove_checkpoint(checkpoint);
    os::check(std::rename(next_checkpoint(plan_).c_str(), checkpoint.c_str()), "replace", checkpoint);
    os::sync_paths(std::array{parent_path(checkpoint)});
  } else if (returns_ == Return::outputs && plan_.when() == TransferPlan::ON_EXIT_OR_EVICT &&
             !checkpoint.empty()) {
    remove_checkpoint(checkpoint);
    os::remove_tree(next_checkpoint(plan_));  // From a line that was cut.
  }
  return bytes;
}

}  // namespace roost::transfer

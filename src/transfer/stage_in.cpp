#include <sys/stat.h>
#include <unistd.h>

#include "os/tree.h"
#include "transfer/copy.h"
#include "transfer/listing.h"
#include "transfer/manifest.h"
#include "transfer/paths.h"
#include "transfer/staging.h"

namespace roost::transfer {
namespace {

using protocol::TransferPlan;

const std::map<std::string, Item>& all_items(const Listing& listing) {
  if (!listing.failures().empty()) throw std::system_error{listing.failures().front()};
  return listing.items();
}

/// Takes the place of what is there: the scratch folder's own `tmp`, or an input under a checkpoint's file.
std::uint64_t place(const Item& item, const std::string& path) {
  struct stat status{};
  if (::lstat(path.c_str(), &status) == 0 && !(S_ISDIR(status.st_mode) && item.kind == Item::Kind::folder)) {
    os::remove_tree(path);
  }
  if (item.kind == Item::Kind::folder) {
    make_folders(path, item.mode);
    return 0;
  }
  make_folders(parent_path(path));
  return copy_item(item, path, path);
}

std::uint64_t place_inputs(const TransferPlan& plan, Manifest& manifest) {
  Listing inputs{{.base = plan.directory(),
                  .preserve_relative_paths = plan.preserve_relative_paths(),
                  .follow_folder_links = true}};
  if (!plan.executable().empty()) inputs.add(join_path(plan.directory(), plan.executable()));
  for (const std::string& entry : plan.inputs()) inputs.add(entry);

  const std::string executable = base_name(plan.executable());
  std::uint64_t bytes = 0;
  for (auto [name, item] : all_items(inputs)) {
    if (name == executable) item.mode |= 0755;
    bytes += place(item, join_path(plan.scratch(), name));
    manifest.note(name);
  }
  return bytes;
}

/// These files are the job's own work, so they stay out of the manifest and count as changed.
std::uint64_t place_checkpoint(const TransferPlan& plan) {
  if (::access(plan.checkpoint().c_str(), F_OK) < 0) return 0;
  Listing saved{{.base = plan.checkpoint()}};
  saved.add(".");
  std::uint64_t bytes = 0;
  for (const auto& [name, item] : all_items(saved)) bytes += place(item, join_path(plan.scratch(), name));
  return bytes;
}

}  // namespace

std::uint64_t stage_in(const TransferPlan& plan, const std::string& manifest_path) {
  for (const std::string& stream : plan.streams())
    make_folders(parent_path(join_path(plan.directory(), stream)));
  Manifest manifest{plan.scratch()};
  const std::uint64_t bytes = place_inputs(plan, manifest);
  manifest.save(manifest_path);
  return bytes + place_checkpoint(plan);
}

}  // namespace roost::transfer

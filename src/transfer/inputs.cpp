#include "transfer/inputs.h"

#include <sys/stat.h>

#include "os/exists.h"
#include "os/tree.h"
#include "transfer/named_files.h"
#include "transfer/paths.h"

namespace roost::transfer {
namespace {

using protocol::TransferPlan;

const std::map<std::string, Item>& all_items(const Listing& listing) {
  if (!listing.failures().empty()) throw std::system_error{listing.failures().front()};
  return listing.items();
}

void lay_checkpoint_over(std::map<std::string, Input>& inputs, const std::string& checkpoint) {
  if (!os::exists(checkpoint)) return;
  Listing saved{{.base = checkpoint}};
  saved.add(".");
  for (const auto& [name, item] : all_items(saved)) {
    inputs.insert_or_assign(name, Input{item, true});
    // All that begins with the name and a slash, which '0' follows.
    if (item.kind != Item::Kind::folder)
      inputs.erase(inputs.lower_bound(name + '/'), inputs.lower_bound(name + '0'));
  }
}

}  // namespace

std::map<std::string, Input> list_inputs(const TransferPlan& plan) {
  Listing listing{{.base = plan.directory(),
                   .preserve_relative_paths = plan.preserve_relative_paths(),
                   .follow_folder_links = true}};
  if (!plan.executable().empty()) listing.add(join_path(plan.directory(), plan.executable()));
  for (const std::string& entry : plan.inputs()) listing.add(entry);
  add_named_files(listing, plan);

  std::map<std::string, Input> inputs;
  for (const auto& [name, item] : all_items(listing)) inputs.emplace_hint(inputs.end(), name, Input{item});
  if (const auto executable = inputs.find(base_name(plan.executable())); executable != inputs.end())
    executable->second.item.mode |= 0755;
  lay_checkpoint_over(inputs, plan.checkpoint());
  return inputs;
}

void make_folders_of_streams(const TransferPlan& plan) {
  for (const std::string& stream : plan.streams())
    make_folders(parent_path(join_path(plan.directory(), stream)));
}

Sandbox::Sandbox(const std::string& scratch) : scratch_{scratch}, last_folder_{scratch}, manifest_{scratch} {
  for (const std::string& name : os::list_folder(scratch)) {
    if (name != "tmp") manifest_.note(name);
  }
}

std::uint64_t Sandbox::place(const std::string& name, const Input& input, const Fill& fill) {
  const std::string path = join_path(scratch_, name);
  const bool is_folder = input.item.kind == Item::Kind::folder;
  // Such as the scratch folder's own `tmp`, or half a file from a line that was cut.
  if (struct stat status{}; ::lstat(path.c_str(), &status) == 0 && !(S_ISDIR(status.st_mode) && is_folder))
    os::remove_tree(path);

  std::uint64_t bytes = 0;
  if (is_folder) {
    make_folders(path, input.item.mode);
  } else {
    if (std::string folder = path.substr(0, path.rfind('/')); folder != last_folder_) {
      make_folders(folder);
      last_folder_ = std::move(folder);
    }
    bytes = make_item(input.item, fill, path, path);
  }
  input.is_saved ? manifest_.note_as_changed(name) : manifest_.note(name);
  return bytes;
}

}  // namespace roost::transfer

#include "transfer/fence.h"

#include <algorithm>
#include <filesystem>

#include <fmt/core.h>

#include "transfer/named_files.h"
#include "transfer/paths.h"

namespace roost::transfer {
namespace {

[[noreturn]] void refuse(const std::string& why) {
  throw std::system_error{EPERM, std::generic_category(), why};
}

std::string without_links(const std::string& path) {
  std::error_code error;
  const std::string real = std::filesystem::weakly_canonical(path, error);
  if (error) throw std::system_error{error, fmt::format("write '{}'", path)};
  return normal_path(real);
}

/// A `..` after a name goes wherever a later link of that name lets it.
bool climbs_only_at_first(const std::string& target) {
  const std::filesystem::path path = target;
  const auto is_a_name = [](const std::filesystem::path& part) { return part != ".." && part != "."; };
  return std::count(std::ranges::find_if(path, is_a_name), path.end(), "..") == 0;
}

std::vector<std::string> entries_to_read(const protocol::TransferPlan& plan) {
  std::vector<std::string> entries{plan.inputs().begin(), plan.inputs().end()};
  for (const std::string& name : named_paths(plan)) entries.push_back(name.empty() ? "." : name);
  entries.insert(entries.end(), {plan.executable(), plan.input(), plan.checkpoint()});
  if (!plan.checkpoint().empty()) entries.push_back(next_checkpoint(plan));
  return entries;
}

std::vector<std::string> entries_to_write(const protocol::TransferPlan& plan) {
  std::vector<std::string> entries{plan.output(), plan.error()};
  for (const std::string& entry : plan.outputs())
    entries.push_back(name_of(entry, plan.preserve_relative_paths()));
  for (const auto& remap : plan.remaps()) entries.push_back(remap.to());
  return entries;
}

/// Each with and without the links in it.
std::vector<std::string> paths_of(const std::vector<std::string>& entries,
                                  const protocol::TransferPlan& plan) {
  std::vector<std::string> paths;
  const std::string folder = without_links(plan.directory());
  for (const std::string& entry : entries) {
    if (entry.empty()) continue;
    const std::string path = join_path(plan.directory(), entry);
    std::error_code unusable;
    if (const std::string real = std::filesystem::weakly_canonical(path, unusable); !unusable)
      paths.push_back(normal_path(real));
    const std::string written = normal_path(path), written_folder = normal_path(plan.directory());
    if (is_within(written, written_folder))
      paths.push_back(normal_path(folder + '/' + written.substr(written_folder.size())));
  }
  return paths;
}

}  // namespace

bool is_plain_name(const std::string& name) {
  return !name.empty() && name.find('\0') == std::string::npos && normal_path(name) == name &&
         !leads_out(name);
}

Fence::Fence(const protocol::TransferPlan& plan, Return returns) : plan_{plan}, destinations_{plan, returns} {
  for (const std::string& name : named_paths(plan)) {
    for (std::string path = name; !path.empty(); path = parent_path(path)) words_.insert(path);
  }
}

Place Fence::as_named(const std::string& name) const {
  std::string word = name;
  while (!word.empty() && !words_.contains(word)) word = parent_path(word);
  if (word.empty()) return {plan_.directory(), name};
  return {join_path(plan_.directory(), word), word == name ? "" : name.substr(word.size() + 1)};
}

std::string Fence::admit(const std::string& name, const std::string& known_as, Item::Kind kind) {
  if (!is_plain_name(name) || !(known_as.empty() || is_plain_name(known_as)))
    refuse(fmt::format("the output '{}' is not named by a plain relative path", name.c_str()));
  auto place = destinations_.of(name, known_as, kind);
  if (!place) refuse(fmt::format("'{}' is not among the job's outputs", name));
  if (!words_.empty() && place->planned == plan_.directory()) place = as_named(place->chosen);
  latest_root_ = real(place->chosen.empty() ? plan_.directory() : place->planned);
  if (place->chosen.empty() && (kind != Item::Kind::link || place->planned == "/dev/null"))
    return place->planned;

  const std::string given =
      kind == Item::Kind::link ? normal_path(place->path()) : through_links(place->path());
  const std::string last = base_name(given);
  const bool ends_in_a_name = !last.empty() && last != "." && last != "..";
  std::string path = ends_in_a_name ? join_path(real(parent_path(given)), last) : without_links(given);
  if (path == "/dev/null" || is_within(path, latest_root_) || is_within(path, real(plan_.directory())))
    return path;
  refuse(fmt::format("a link would take the output '{}' out of the job's folder, to '{}'", name, path));
}

bool Fence::may_link(const std::string& path, const std::string& target) {
  if (target.starts_with('/') || target.find('\0') != std::string::npos || !climbs_only_at_first(target))
    return false;
  const std::string end = without_links(join_path(parent_path(path), target));
  if (!is_within(end, latest_root_) && !is_within(end, real(plan_.directory()))) return false;

  if (!named_) named_ = {paths_of(entries_to_read(plan_), plan_), paths_of(entries_to_write(plan_), plan_)};
  const auto is_diverted = [&](const std::string& named) { return is_within(named, path); };
  const auto is_left = [&](const std::string& tree) {
    return is_within(path, tree) && !is_within(end, tree);
  };
  return std::ranges::none_of(named_->to_write, is_diverted) &&
         std::ranges::none_of(named_->to_read, is_diverted) && std::ranges::none_of(named_->to_read, is_left);
}

const std::string& Fence::real(const std::string& folder) {
  const auto found = real_folders_.find(folder);
  return (found != real_folders_.end() ? found : real_folders_.emplace(folder, without_links(folder)).first)
      ->second;
}

}  // namespace roost::transfer

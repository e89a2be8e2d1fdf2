#include "cli/own_files.h"

#include <sys/stat.h>
#include <unistd.h>

#include <ctime>
#include <filesystem>
#include <map>
#include <system_error>
#include <vector>

#include <fmt/core.h>

#include "config/pool_tag.h"
#include "model/ids.h"
#include "os/tree.h"

namespace roost::cli {
namespace {

namespace fs = std::filesystem;

constexpr std::time_t seconds_between_prunings = 86'400;
/// A busy pool may forget a set before its owner has read the results.
constexpr std::time_t seconds_kept = 30 * seconds_between_prunings;

/// It goes by the deepest part that exists, so that root under sudo makes nothing in the caller's home.
bool may_be_made(fs::path path) {
  struct stat status{};
  for (; ::stat(path.c_str(), &status) != 0; path = path.parent_path()) {
    if (!path.has_relative_path()) return false;
  }
  return status.st_uid == ::geteuid() && ::access(path.c_str(), W_OK) == 0;
}

bool is_younger(const std::string& path, std::time_t seconds) {
  struct stat status{};
  return ::stat(path.c_str(), &status) == 0 && std::time(nullptr) - status.st_mtime < seconds;
}

std::map<SetId, std::vector<std::string>> output_by_set(const std::string& folder) {
  std::map<SetId, std::vector<std::string>> files;
  for (std::string& name : os::list_folder(folder)) {
    if (!name.ends_with(".out") && !name.ends_with(".err")) continue;
    const auto job = parse_job_pattern(std::string_view{name}.substr(0, name.rfind('.')));
    if (job && job->proc) files[job->set].push_back(std::move(name));
  }
  return files;
}

}  // namespace

std::string own_folder(const Home& home) {
  std::string usual = home.user_files();
  if (!home.is_shared() || may_be_made(usual)) return usual;
  return fmt::format("/var/tmp/roost-user-{}{}", ::geteuid(), config::pool_tag(home));
}

std::string make_own_folder(const Home& home) {
  std::string folder = own_folder(home);
  if (!home.is_shared()) {
    home.prepare();
    return folder;
  }
  fs::create_directories(fs::path{folder}.parent_path());
  // In /var/tmp, anyone may have been there first.
  if (folder != home.user_files() && fs::is_symlink(folder)) throw Home::not_ours(folder);
  Home::make_private_folder(folder);
  return folder;
}

std::string output_folder(const Home& home) { return own_folder(home) + "/output"; }

void make_output_folder(const Home& home) { Home::make_private_folder(make_own_folder(home) + "/output"); }

void prune_output(client::Pool& pool) try {
  const std::string folder = output_folder(pool.home());
  const std::string stamp = own_folder(pool.home()) + "/output-pruned";
  if (is_younger(stamp, seconds_between_prunings)) return;
  os::write_file(stamp, "\n");

  auto files = output_by_set(folder);
  // After a purge the ids start again, and a job may be about to write under one of these.
  if (!files.empty()) files.erase(files.lower_bound(pool.describe().next_set()), files.end());
  if (files.empty()) return;
  protocol::ListSets request;
  for (const auto& [set, names] : files) request.add_ids(set);
  const protocol::Sets known = pool.list_sets(request);
  for (const protocol::SetInfo& set : known.sets()) {
    if (pool.caller().owns(set)) files.erase(set.id());
  }
  for (const auto& [set, names] : files) {
    for (const std::string& name : names) {
      const std::string path = fmt::format("{}/{}", folder, name);
      if (!is_younger(path, seconds_kept)) ::unlink(path.c_str());
    }
  }
} catch (const std::system_error&) {
  return;  // It is tried again tomorrow, and is no reason to refuse a job.
}

}  // namespace roost::cli

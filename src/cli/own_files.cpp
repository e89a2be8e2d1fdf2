#include "cli/own_files.h"

#include <sys/stat.h>
#include <unistd.h>

#include <ctime>
#include <filesystem>
#include <map>
#include <system_error>
#include <vector>

#include <fmt/core.h>

#include "model/ids.h"
#include "os/tree.h"

namespace roost::cli {
namespace {

namespace fs = std::filesystem;

constexpr std::time_t seconds_between_prunings = 86'400;
constexpr int sets_per_call = 10'000;

/// It goes by the deepest part that exists, so that root under sudo makes nothing in the caller's home.
bool may_be_made(fs::path path) {
  struct stat status{};
  for (; ::stat(path.c_str(), &status) != 0; path = path.parent_path()) {
    if (!path.has_relative_path()) return false;
  }
  return status.st_uid == ::geteuid() && ::access(path.c_str(), W_OK) == 0;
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
  return !home.is_shared() || may_be_made(usual) ? usual : fmt::format("/var/tmp/roost-user-{}", ::geteuid());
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
  struct stat status{};
  if (::stat(stamp.c_str(), &status) == 0 && std::time(nullptr) - status.st_mtime < seconds_between_prunings)
    return;
  os::write_file(stamp, "\n");

  auto files = output_by_set(folder);
  // After a purge the ids start again, and a job may be about to write under one of these.
  if (!files.empty()) files.erase(files.lower_bound(pool.describe().next_set()), files.end());
  for (auto next = files.begin(); next != files.end();) {
    protocol::ListSets request;
    for (; next != files.end() && request.ids_size() < sets_per_call; ++next) request.add_ids(next->first);
    const protocol::Sets known = pool.list_sets(request);
    for (const protocol::SetInfo& set : known.sets()) {
      if (pool.caller().owns(set)) files.erase(set.id());
    }
  }
  for (const auto& [set, names] : files) {
    for (const std::string& name : names) ::unlink(fmt::format("{}/{}", folder, name).c_str());
  }
} catch (const std::system_error&) {
  return;  // It is tried again tomorrow, and is no reason to refuse a job.
}

}  // namespace roost::cli

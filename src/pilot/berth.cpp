#include "pilot/berth.h"

#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <stdexcept>
#include <vector>

#include <fmt/core.h>

#include "config/home.h"
#include "os/environment.h"
#include "os/error.h"
#include "os/exists.h"
#include "os/identity.h"
#include "os/lock.h"
#include "os/tree.h"
#include "text/quantities.h"
#include "text/strings.h"

namespace roost::pilot {
namespace {

namespace fs = std::filesystem;

/// The best first: a cluster counts, isolates and clears the scratch folder that it gives a job.
std::vector<std::string> places() {
  std::vector<std::string> found;
  for (const std::string& place : {os::variable("_CONDOR_SCRATCH_DIR"), os::variable("SLURM_TMPDIR"),
                                   os::variable("TMPDIR"), std::string{"/tmp"}, std::string{"/var/tmp"}}) {
    if (place.starts_with('/') && std::ranges::count(found, place) == 0) found.push_back(place);
  }
  std::error_code error;
  if (const fs::path here = fs::current_path(error); !error) found.push_back(here);
  return found;
}

/// With the host's name, since a lock may not be seen from another machine that shares the place.
std::string name_prefix() { return fmt::format("roost-pilot.{}.", os::host_name()); }

std::string lock_in(const std::string& berth) { return berth + "/pilot.lock"; }

void remove_berth(const std::string& berth) try {
  // On a network file system, this part of a home is a link to a local disk.
  if (const std::string local = Home{berth}.local(); fs::is_symlink(local))
    os::remove_tree(fs::read_symlink(local));
  os::remove_tree(berth);
} catch (const std::exception&) {
  return;  // The next pilot tries again.
}

bool is_abandoned(const std::string& berth) {
  struct stat status{};
  return ::lstat(berth.c_str(), &status) == 0 && S_ISDIR(status.st_mode) && status.st_uid == ::geteuid() &&
         os::exists(lock_in(berth)) && !os::lock_holder(lock_in(berth));
}

void sweep(const std::string& place) try {
  const std::string prefix = name_prefix();
  for (const std::string& name : os::list_folder(place)) {
    const std::string path = fmt::format("{}/{}", place, name);
    if (name.starts_with(prefix) && is_abandoned(path)) remove_berth(path);
  }
} catch (const std::exception&) {
  return;  // A place that cannot be listed may still be written in.
}

}  // namespace

Berth::Berth(std::uint64_t least_bytes) {
  std::vector<std::string> objections;
  for (const std::string& place : places()) {
    try {
      make_in(place, least_bytes);
      return;
    } catch (const std::exception& error) {
      objections.emplace_back(error.what());
    }
  }
  throw std::runtime_error{
      fmt::format("{} has no folder for the agent: {}", os::host_name(), text::join(objections, "; "))};
}

Berth::~Berth() { remove_berth(path_); }

void Berth::make_in(const std::string& place, std::uint64_t least_bytes) {
  sweep(place);
  struct statvfs disk{};
  os::check(::statvfs(place.c_str(), &disk), "use", place);
  if ((disk.f_flag & ST_NOEXEC) != 0) throw std::runtime_error{fmt::format("'{}' is mounted noexec", place)};
  if (disk.f_bavail * disk.f_frsize < least_bytes) {
    throw std::runtime_error{
        fmt::format("'{}' has less than {} free", place,
                    text::format_size(static_cast<std::int64_t>(least_bytes), text::SizeUnit::byte))};
  }
  path_ = fmt::format("{}/{}XXXXXX", place, name_prefix());
  if (::mkdtemp(path_.data()) == nullptr) os::throw_errno("make a folder in", place);
  try {
    // Under its own name the lock is never free while we live, so no other pilot sweeps us away.
    const std::string draft = lock_in(path_) + ".new";
    lock_ = os::lock_file(draft);
    fs::rename(draft, lock_in(path_));
  } catch (const std::exception&) {
    remove_berth(path_);
    throw;
  }
}

}  // namespace roost::pilot

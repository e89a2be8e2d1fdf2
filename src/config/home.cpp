#include "config/home.h"

#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <filesystem>
#include <stdexcept>

#include <fmt/core.h>

#include "config/pool_tag.h"
#include "os/environment.h"
#include "os/error.h"
#include "os/exists.h"
#include "os/identity.h"

namespace roost {
namespace {

namespace fs = std::filesystem;

fs::path default_home() {
  fs::path state = os::variable("XDG_STATE_HOME");
  if (!state.is_absolute()) {
    const std::string home = os::variable("HOME");
    state = fs::path{home.empty() ? os::current_account().home : home} / ".local/state";
  }
  // Homes are often shared between machines, and a pool belongs to one.
  return state / "roost" / os::host_name();
}

bool is_on_network(const std::string& path) {
  // NFS, SMB, SMB2, CIFS, AFS, Ceph, Lustre, GPFS, BeeGFS, 9P and FUSE, by statfs(2)'s numbers.
  constexpr std::array<std::uint32_t, 11> kinds = {0x6969,     0x517b,     0xfe534d42, 0xff534d42,
                                                   0x5346414f, 0x00c36400, 0x0bd00bd0, 0x47504653,
                                                   0x19830326, 0x01021997, 0x65735546};
  struct statfs status{};
  os::check(::statfs(path.c_str(), &status), "statfs", path);
  return std::ranges::count(kinds, static_cast<std::uint32_t>(status.f_type)) > 0;
}

bool is_ours(const std::string& path) {
  struct stat status{};
  return ::stat(path.c_str(), &status) == 0 && status.st_uid == ::geteuid();
}

/// What the link points to is made anew after a cleaner of /var/tmp has taken it, or someone else its name.
void link_to_local_disk(const std::string& link) {
  if (is_ours(link)) return;
  std::string folder = "/var/tmp/roost-XXXXXX";
  if (::mkdtemp(folder.data()) == nullptr) os::throw_errno("mkdir", folder);
  fs::remove(link);
  fs::create_directory_symlink(folder, link);
}

}  // namespace

Home Home::locate() {
  const std::string chosen = os::variable("ROOST_HOME");
  if (chosen.empty() && os::exists(os::shared_install::marker)) return system();
  std::string path = fs::absolute(chosen.empty() ? default_home() : fs::path{chosen});
  while (path.size() > 1 && path.back() == '/') path.pop_back();
  return Home{std::move(path)};
}

std::string Home::user_files() const {
  const std::string tag = config::pool_tag(*this);
  if (is_shared()) return default_home() / ("system" + tag);
  return tag.empty() ? path_ : path_ + "/pool" + tag;
}

std::runtime_error Home::not_ours(const std::string& path) {
  return std::runtime_error{
      fmt::format("'{}' is another user's, and a personal pool serves only its owner. "
                  "Set ROOST_HOME to a folder of your own.",
                  path)};
}

void Home::make_private_folder(const std::string& path) {
  if (::mkdir(path.c_str(), 0700) == 0) {
    os::check(::chmod(path.c_str(), 0700), "chmod", path);  // Whatever the caller's umask.
  } else if (errno != EEXIST) {
    os::throw_errno("mkdir", path);
  } else if (!is_ours(path)) {
    throw not_ours(path);
  }
}

void Home::make_scratch_root(const std::string& path) const {
  make_private_folder(path);
  if (is_shared()) os::check(::chmod(path.c_str(), 0755), "chmod", path);
}

bool Home::has_store() const { return os::exists(store()) || os::exists(store() + damaged_suffix); }

bool Home::is_member() const { return os::exists(joined()); }

void Home::prepare() const {
  std::error_code error;
  fs::create_directories(path_, error);
  if (error) throw std::system_error{error, fmt::format("cannot make the pool's folder '{}'", path_)};
  make_private_folder(state());
  if (is_shared()) return;
  make_private_folder(runs());
  if (const std::string files = user_files(); files != path_) make_private_folder(files);
}

void Home::prepare_local() const {
  if (!is_shared() && (fs::is_symlink(local()) || is_on_network(path_))) {
    link_to_local_disk(local());
  } else {
    make_scratch_root(local());
  }
}

}  // namespace roost

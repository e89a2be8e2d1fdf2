#include "transfer/cache.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>
#include <xxhash.h>

#include <algorithm>
#include <cstdio>
#include <ctime>
#include <vector>

#include <fmt/core.h>

#include "os/error.h"
#include "os/exists.h"
#include "os/processes.h"
#include "os/tree.h"
#include "text/strings.h"
#include "transfer/copy.h"
#include "transfer/paths.h"

namespace roost::transfer {
namespace {

constexpr std::uint64_t small_file = 1 << 20, least_weight = 64 << 10;
constexpr std::time_t hour = 3600, longest_unused = hour * 24 * 7;
/// The byte of the claims' file that guards the ledger. Claims are the rest.
constexpr std::uint64_t ledger_byte = 0;

/// Copies are not synced, so those from before a reboot may be damaged. Their folders begin otherwise.
std::string prefix_of_this_boot() { return os::boot_id() + '-'; }

std::uint64_t free_space(const std::string& path) {
  struct statvfs status{};
  os::check(::statvfs(path.c_str(), &status), "statvfs", path);
  return std::uint64_t{status.f_bavail} * status.f_frsize;
}

struct Copy {
  std::time_t used_at;
  std::uint64_t weight;
  std::string path;
  auto operator<=>(const Copy&) const = default;
};

/// The least recently used come first. It removes the folders that can be of no more use.
std::vector<Copy> take_stock(const std::string& inputs) {
  std::vector<Copy> copies;
  const std::string prefix = prefix_of_this_boot();
  for (const std::string& set : os::list_folder(inputs)) {
    const std::string folder = join_path(inputs, set);
    if (!set.starts_with(prefix)) os::remove_tree(folder);
    struct stat status{};
    if (::stat(folder.c_str(), &status) == 0 && std::time(nullptr) - status.st_mtime > hour)
      ::rmdir(folder.c_str());
    for (const std::string& name : os::list_folder(folder)) {
      std::string path = join_path(folder, name);
      if (::lstat(path.c_str(), &status) == 0)
        copies.push_back({status.st_mtime, std::max(Stamp::of(status).size, least_weight), std::move(path)});
    }
  }
  std::ranges::sort(copies);
  return copies;
}

/// Spares most runs the taking of stock. Its weight may be too high, but not too low.
struct Ledger {
  std::uint64_t weight = 0;
  std::time_t checked_at = 0;

  static Ledger read(int fd) {
    ::lseek(fd, 0, SEEK_SET);
    const std::string line = os::read_all(fd);
    const std::vector<std::string_view> words = text::split(line);
    if (words.size() != 2) return {};
    return {text::to_number<std::uint64_t>(words[0]).value_or(0),
            text::to_number<std::time_t>(words[1]).value_or(0)};
  }
  void write(int fd) const {
    ::lseek(fd, 0, SEEK_SET);
    os::write_all(fd, fmt::format("{:20} {:20}\n", weight, checked_at));
  }
};

/// Returns how much of `wanted` fits.
std::uint64_t clear_out(const std::string& inputs, Ledger& ledger, std::uint64_t wanted) {
  const std::time_t now = std::time(nullptr);
  const std::uint64_t free = free_space(inputs);
  const auto budget = [&] { return (free + ledger.weight) / 4; };
  if (ledger.weight + wanted <= budget() && std::abs(now - ledger.checked_at) < hour) return wanted;

  const std::vector<Copy> copies = take_stock(inputs);
  ledger = {0, now};
  for (const Copy& copy : copies) ledger.weight += copy.weight;
  const std::uint64_t most = budget();
  // If any must go, half do, so that the next runs need not take stock again.
  const std::uint64_t goal = ledger.weight + wanted <= most ? most
                             : wanted > most                ? most / 2
                                                            : std::min(most / 2, most - wanted);
  for (const Copy& copy : copies) {
    if (ledger.weight <= goal && now - copy.used_at < longest_unused) break;
    ::unlink(copy.path.c_str());
    ledger.weight -= copy.weight;
  }
  return std::min(wanted, most - ledger.weight);
}

}  // namespace

InputCache::InputCache(const protocol::TransferPlan& plan)
    : root_{plan.cache()},
      folder_{
          fmt::format("{}/inputs/{}{}-{}", root_, prefix_of_this_boot(), plan.set(), plan.submitted_at())},
      salt_{XXH3_64bits(folder_.data(), folder_.size())} {}

bool InputCache::exists() const { return os::exists(folder_); }

os::File InputCache::find(const wire::Entry& input) const {
  os::File file{::open(path_of(input).c_str(), O_RDONLY | O_CLOEXEC)};
  if (file) ::futimens(file.fd(), nullptr);
  return file;
}

std::uint64_t InputCache::claim_of(const wire::Entry& input) {
  return input.size() < small_file ? 0 : input.version();
}

bool InputCache::try_claim(const wire::Entry& input) {
  const std::uint64_t claim = claim_of(input);
  if (held_.contains(claim)) return true;
  if (!lock(claim, F_OFD_SETLK, F_WRLCK)) return false;
  held_.insert(claim);
  return true;
}

void InputCache::wait_for(const wire::Entry& input) {
  claims_.close();
  held_.clear();
  lock(claim_of(input), F_OFD_SETLKW, F_RDLCK);
  claims_.close();
}

void InputCache::release(const wire::Entry& input) {
  if (held_.erase(claim_of(input)) > 0) lock(claim_of(input), F_OFD_SETLK, F_UNLCK);
}

/// False only if another run has it. Where there are no locks, each run fetches for itself.
bool InputCache::lock(std::uint64_t claim, int command, short type) {
  if (!claims_) {
    make_private_folders({root_});
    claims_ = os::File{::open((root_ + "/claims").c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0600)};
  }
  struct flock range{.l_type = type, .l_whence = SEEK_SET, .l_len = 1};
  range.l_start = static_cast<off_t>(ledger_byte + 1 + ((claim ^ salt_) >> 2));
  const auto call = [&] { return ::fcntl(claims_.fd(), command, &range); };
  return os::uninterrupted(call) == 0 || (errno != EAGAIN && errno != EACCES);
}

std::uint64_t InputCache::weight_of(const wire::Entry& input) { return std::max(input.size(), least_weight); }

void InputCache::make_room(std::uint64_t weight) try {
  room_ = 0;
  make_private_folders({root_, parent_path(folder_)});
  const os::File file{root_ + "/claims", O_RDWR | O_CREAT};
  struct flock range{.l_type = F_WRLCK, .l_whence = SEEK_SET, .l_start = ledger_byte, .l_len = 1};
  os::uninterrupted([&] { return ::fcntl(file.fd(), F_OFD_SETLKW, &range); });
  Ledger ledger = Ledger::read(file.fd());
  room_ = clear_out(parent_path(folder_), ledger, weight);
  ledger.weight += room_;
  ledger.write(file.fd());
  if (room_ > 0) make_private_folders({folder_});
} catch (const std::system_error&) {
  return;
}

void InputCache::keep(const wire::Entry& input, const std::string& path) {
  if (weight_of(input) > room_) return;
  room_ -= weight_of(input);
  const std::string part = join_path(folder_, unique_name());
  try {
    make_item({.mode = 0600}, copy_of(path), part, part);
    os::check(std::rename(part.c_str(), path_of(input).c_str()), "rename", part);
  } catch (const std::system_error&) {
    ::unlink(part.c_str());
  }
}

void InputCache::drop() try {
  os::remove_tree(folder_);
  if (!os::list_folder(parent_path(folder_)).empty()) make_room(0);
} catch (const std::system_error&) {
  return;  // Another run of the set is at it too.
}

std::string InputCache::path_of(const wire::Entry& input) const {
  return fmt::format("{}/{:016x}-{}", folder_, input.version(), input.size());
}

}  // namespace roost::transfer

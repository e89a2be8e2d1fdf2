#include "store/faulty_disk.h"

#include <filesystem>
#include <random>

#include "os/file.h"

namespace roost::store {
namespace {

constexpr std::size_t sector = 512;

FaultyDisk* current = nullptr;

}  // namespace

/// It lies behind the real VFS's own part of the file, so the methods that we do not replace work as they
/// are.
struct FaultyDisk::OpenFile {
  sqlite3_io_methods methods;
  const sqlite3_io_methods* real;
  Image* image;

  static OpenFile& of(sqlite3_file* file) {
    return *reinterpret_cast<OpenFile*>(reinterpret_cast<char*>(file) + current->real_->szOsFile);
  }
};

FaultyDisk::FaultyDisk() : real_{sqlite3_vfs_find(nullptr)}, vfs_{*real_} {
  current = this;
  vfs_.zName = "faulty";
  vfs_.szOsFile += sizeof(OpenFile);
  vfs_.xOpen = open;
  vfs_.xDelete = remove;
  sqlite3_vfs_register(&vfs_, 1);
}

FaultyDisk::~FaultyDisk() {
  sqlite3_vfs_unregister(&vfs_);
  sqlite3_vfs_register(real_, 1);
}

std::optional<FaultyDisk::Fault> FaultyDisk::step() {
  const std::size_t step = steps_++;
  if (!plan_ || step < plan_->second || (plan_->first == Fault::io_error && step > plan_->second))
    return std::nullopt;
  return plan_->first;
}

int FaultyDisk::open(sqlite3_vfs* /*vfs*/, const char* name, sqlite3_file* file, int flags, int* granted) {
  const int result = current->real_->xOpen(current->real_, name, file, flags, granted);
  if (result != SQLITE_OK || name == nullptr) return result;
  OpenFile& ours = OpenFile::of(file) = {*file->pMethods, file->pMethods, &current->images_[name]};
  ours.methods.xWrite = write;
  ours.methods.xTruncate = truncate;
  ours.methods.xSync = sync;
  file->pMethods = &ours.methods;
  return result;
}

int FaultyDisk::remove(sqlite3_vfs* /*vfs*/, const char* name, int /*syncs_folder*/) {
  if (const auto fault = current->step(); fault && fault != Fault::full) return SQLITE_IOERR_DELETE;
  current->images_.erase(name);
  return current->real_->xDelete(current->real_, name, 0);
}

int FaultyDisk::write(sqlite3_file* file, const void* bytes, int count, sqlite3_int64 offset) {
  const OpenFile& ours = OpenFile::of(file);
  const std::optional<Fault> fault = current->step();
  if (fault && fault != Fault::full) return SQLITE_IOERR_WRITE;
  sqlite3_int64 size = 0;
  ours.real->xFileSize(file, &size);
  const bool is_cut_short = fault && offset + count > size;
  if (is_cut_short) count /= 2;
  ours.image->unsynced.push_back(
      {static_cast<std::size_t>(offset), std::string(static_cast<const char*>(bytes), count)});
  const int result = ours.real->xWrite(file, bytes, count, offset);
  return is_cut_short ? SQLITE_FULL : result;
}

int FaultyDisk::truncate(sqlite3_file* file, sqlite3_int64 size) {
  if (const auto fault = current->step(); fault && fault != Fault::full) return SQLITE_IOERR_TRUNCATE;
  OpenFile::of(file).image->unsynced.push_back({static_cast<std::size_t>(size)});
  return OpenFile::of(file).real->xTruncate(file, size);
}

int FaultyDisk::sync(sqlite3_file* file, int /*flags*/) {
  if (const auto fault = current->step(); fault && fault != Fault::full) return SQLITE_IOERR_FSYNC;
  Image& image = *OpenFile::of(file).image;
  for (const Change& change : std::exchange(image.unsynced, {})) apply(image.synced, change);
  return SQLITE_OK;
}

void FaultyDisk::apply(std::string& content, const Change& change) {
  if (!change.bytes) return content.resize(change.offset);
  content.resize(std::max(content.size(), change.offset + change.bytes->size()));
  content.replace(change.offset, change.bytes->size(), *change.bytes);
}

void FaultyDisk::lose_power(std::optional<std::uint64_t> seed) {
  std::mt19937_64 chance{seed.value_or(0)};
  for (auto& [path, image] : images_) {
    for (const Change& change : std::exchange(image.unsynced, {})) {
      if (!seed) break;
      if (!change.bytes && chance() % 2 == 0) apply(image.synced, change);
      for (std::size_t done = 0, part = 0; change.bytes && done < change.bytes->size(); done += part) {
        part = sector - (change.offset + done) % sector;
        if (chance() % 8 != 0) apply(image.synced, {change.offset + done, change.bytes->substr(done, part)});
      }
    }
    os::write_file(path, image.synced);
  }
  mend();
}

}  // namespace roost::store

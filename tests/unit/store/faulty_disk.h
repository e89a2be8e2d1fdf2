#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include <sqlite3.h>

namespace roost::store {

/// While it lives, SQLite's files go through it. It counts their writes, truncations and syncs as *steps*,
/// can fail any of those, and knows what a power cut would leave.
class FaultyDisk {
 public:
  enum class Fault {
    power_cut,  ///< That step and all later ones never happen.
    full,       ///< It writes half, and no write makes a file grow until mend().
    io_error    ///< That one step fails.
  };

  FaultyDisk();
  FaultyDisk(const FaultyDisk&) = delete;
  ~FaultyDisk();

  void plan(Fault fault, std::size_t step) { plan_ = {fault, step}; }
  void mend() { plan_.reset(); }
  std::size_t steps() const { return steps_; }

  /// For when all files are closed. Puts back what was synced, and of what was not: nothing, or with a seed,
  /// any of its sectors.
  void lose_power(std::optional<std::uint64_t> seed);

 private:
  struct Change {
    std::size_t offset;
    /// Without any, it is a truncation.
    std::optional<std::string> bytes;
  };
  struct Image {
    std::string synced;
    std::vector<Change> unsynced;
  };
  struct OpenFile;

  static void apply(std::string& content, const Change& change);
  /// Takes a step, and returns the fault that holds for it.
  std::optional<Fault> step();

  static int open(sqlite3_vfs* vfs, const char* name, sqlite3_file* file, int flags, int* granted);
  static int remove(sqlite3_vfs* vfs, const char* name, int syncs_folder);
  static int write(sqlite3_file* file, const void* bytes, int count, sqlite3_int64 offset);
  static int truncate(sqlite3_file* file, sqlite3_int64 size);
  static int sync(sqlite3_file* file, int flags);

  sqlite3_vfs* real_;
  sqlite3_vfs vfs_;
  std::map<std::string, Image> images_;
  std::optional<std::pair<Fault, std::size_t>> plan_;
  std::size_t steps_ = 0;
};

}  // namespace roost::store

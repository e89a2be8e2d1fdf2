#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "launch/launch.pb.h"
#include "os/file.h"

namespace roost::keeper {

/// A run's record on disk. Its existence makes a second launch of the run id do nothing. It is locked for as
/// long as a supervisor sees to the run, which is how a later keeper tells a live run from a dead one.
class RecordFile {
 public:
  explicit RecordFile(os::File file) : file_{std::move(file)} {}
  /// Makes and locks a new record. The lock goes wherever the descriptor is passed.
  static RecordFile create(const std::string& path);
  /// Likewise, by renaming the record of a forgotten run. Nothing if that is gone or still in use.
  static std::optional<RecordFile> reuse(const std::string& spare, const std::string& path);
  static RecordFile open(const std::string& path);

  int fd() const { return file_.fd(); }

  /// Whether a supervisor holds it.
  bool is_locked() const;

  /// Nothing if it has yet to be written for this run, or if we caught its supervisor in the middle of a
  /// write.
  std::optional<launch::RunRecord> load(std::uint64_t run) const;
  void save(const launch::RunRecord& record) const;

 private:
  os::File file_;
};

}  // namespace roost::keeper

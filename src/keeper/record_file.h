#pragma once

#include <optional>
#include <string>

#include "launch/launch.pb.h"
#include "os/file.h"

namespace roost::keeper {

/// A run's record on disk. Its existence makes a second launch of the run id do nothing. It is locked for as
/// long as the supervisor lives, which is how a later keeper tells a live run from a dead one.
class RecordFile {
 public:
  /// Makes and locks a new record. The lock passes to a child through fork.
  static RecordFile create(const std::string& path);
  static RecordFile open(const std::string& path);

  int fd() const { return file_.fd(); }

  /// Whether a supervisor holds it.
  bool is_locked() const;

  /// Nothing if the record is empty, or if we caught its supervisor in the middle of a write.
  std::optional<launch::RunRecord> load() const;
  void save(const launch::RunRecord& record) const;
  void sync() const;

 private:
  explicit RecordFile(os::File file) : file_{std::move(file)} {}

  os::File file_;
};

}  // namespace roost::keeper

#pragma once

#include <map>
#include <string>
#include <utility>

namespace roost::transfer {

/// What was staged into a scratch folder, by which a job's own work is told from its inputs afterwards.
class Manifest {
 public:
  explicit Manifest(std::string scratch) : scratch_{std::move(scratch)} {}

  void load(const std::string& path);
  void save(const std::string& path) const;

  /// Dates the file back by a little, so that a change within the same tick of the clock still shows.
  void note(const std::string& name);

  /// For what was staged, but is the job's own work.
  void note_as_changed(const std::string& name) { fingerprints_[name] = "own"; }

  /// Whether it was staged, or holds something that was.
  bool mentions(const std::string& name) const;
  bool is_unchanged(const std::string& name) const;

 private:
  std::string fingerprint(const std::string& name) const;

  std::string scratch_;
  std::map<std::string, std::string> fingerprints_;
};

}  // namespace roost::transfer

#pragma once

#include <cstdint>
#include <map>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "dialects/torque/targets.h"

namespace roost::torque {

/// The value of `-W depend=`, with its jobs looked up.
class Dependencies {
 public:
  /// A job that is not there, or cannot be made to wait.
  struct Invalid : std::runtime_error {
    using std::runtime_error::runtime_error;
    int report(std::string_view program) const {
      return torque::report(program, Refusal::bad_dependency, std::string{"MSG="} + what());
    }
  };

  /// Throws that, or UsageError.
  Dependencies(client::Pool& pool, std::string_view server, std::string_view list);

  /// For attribute::depend.
  const std::string& label() const { return label_; }
  /// What the job waits for, by attribute: {"RoostAfter", "7 8.2"}. A kind that was named with no job is
  /// empty.
  const std::map<std::string, std::string>& prerequisites() const { return prerequisites_; }
  /// The N of `on:N`. The job is held until so many others have named it with `before`.
  std::int64_t awaited_jobs() const { return awaited_jobs_; }

  /// Makes the jobs that `before` has named wait for these: "9", or "9.2".
  void bind_successors(client::Pool& pool, std::string_view jobs) const;

 private:
  struct Successor {
    std::string_view attribute;
    protocol::Selection jobs;
  };

  std::string label_;
  std::map<std::string, std::string> prerequisites_;
  std::int64_t awaited_jobs_ = 0;
  std::vector<Successor> successors_;
};

/// "9" or "9.2", as a list of prerequisites has it.
std::string prerequisite_text(const Target& target);

}  // namespace roost::torque

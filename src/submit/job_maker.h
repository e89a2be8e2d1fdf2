#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>

#include "classad/ad.h"
#include "model/ids.h"
#include "model/time.h"

namespace roost::protocol {
class Submission;
}

namespace roost::submit {

class SetIndex;

/// What the controller adds to a submission when it accepts it.
struct SetIdentity {
  SetId id = 0;
  std::string owner;
  Time submitted_at;
};

/// Makes any job of a submission on demand. It is a pure function of its arguments: it reads no file, clock
/// or environment, so the client, the controller and every later release make the same jobs.
/// One thread at a time may use it.
class JobMaker {
 public:
  /// Trusts nothing: throws std::exception if the submission is malformed or past a limit.
  JobMaker(std::shared_ptr<const protocol::Submission> submission, SetIdentity identity);
  ~JobMaker();

  std::uint32_t job_count() const;

  /// The job's ad as submitted. It holds only what differs between jobs, and stands on a shared parent.
  /// Throws std::exception if the submission's text does not make a valid job.
  classad::Ad make(std::uint32_t proc) const;

  /// How many jobs from `proc` on, itself included, are sure to have the same expressions (or none) for
  /// all of these attributes. Takes no time in proportion to the answer.
  std::uint32_t alike(std::uint32_t proc, std::span<const std::string> attributes) const;

  struct Run {
    classad::Ad first;
    /// How many jobs, the first included, are sure to differ in nothing but ProcId.
    std::uint32_t count;
  };
  Run make_run(std::uint32_t proc) const;

  const SetIndex& index() const;
  const SetIdentity& identity() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace roost::submit

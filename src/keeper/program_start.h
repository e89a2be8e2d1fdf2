#pragma once

#include <array>
#include <cstddef>
#include <optional>
#include <vector>

#include "keeper/child.h"
#include "launch/launch.pb.h"

namespace roost::keeper {

/// Starts the job's program in a new session.
///
/// Until it execs, the child shares our memory, which spares both a copy and its page faults. Unlike with
/// vfork we go on meanwhile, because opening a user's file may block for ever and the run must still obey
/// orders. So this object and the program must outlive the child.
class ProgramStart {
 public:
  explicit ProgramStart(const launch::Program& program);
  ProgramStart(const ProgramStart&) = delete;
  ProgramStart& operator=(const ProgramStart&) = delete;

  Child start();
  /// Once the child has ended: why the program did not run, if it did not.
  std::optional<launch::Failure> failure() const;

 private:
  static int become_program(void* self);
  int give_up(launch::Failure::Step step, const std::string& path);

  const launch::Program& program_;
  std::vector<char*> arguments_, environment_;
  launch::Failure::Step failed_step_{};
  const std::string* failed_path_ = nullptr;
  int error_number_ = 0;
  alignas(std::max_align_t) std::array<std::byte, 64 << 10> stack_;
};

}  // namespace roost::keeper

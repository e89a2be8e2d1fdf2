#pragma once

#include <cstdint>

// Numbers that HTCondor has fixed, and that users' expressions and scripts compare with.
namespace roost {

enum class JobStatus : std::int64_t {
  idle = 1,
  running = 2,
  removed = 3,
  completed = 4,
  held = 5,
  suspended = 7
};

enum class Universe : std::int64_t {
  vanilla = 5,
  scheduler = 7,
  grid = 9,
  java = 10,
  parallel = 11,
  local = 12,
  vm = 13,
};

enum class HoldCode : std::int32_t {
  user_request = 1,
  job_policy = 3,
  job_policy_undefined = 5,
  cannot_execute = 6,
  cannot_open_output = 7,
  cannot_open_input = 8,
  transfer_output_failed = 12,
  transfer_input_failed = 13,
  bad_initial_directory = 14,
  submitted_on_hold = 15,
  missed_deferral_time = 20,
  out_of_resources = 34,
  run_limit_exceeded = 46,
  execute_limit_exceeded = 47,
};

/// For HoldCode::out_of_resources.
enum class HoldSubcode : std::int32_t { memory = 102, disk = 104 };

}  // namespace roost

#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "macro/diagnostic.h"
#include "protocol/client.pb.h"
#include "submit/description.h"
#include "submit/reading.h"

namespace roost::client {

/// Where the jobs are going.
struct Destination {
  /// Null in a rehearsal, in which much that would stop a submit only draws a warning.
  const protocol::PoolInfo* pool = nullptr;
  /// The pool's resources, by name.
  std::vector<std::string> resources;
  SetId first_set = 1;
  std::string owner;
  /// Of a set that the pool has had, and 0 for any other. Absent in a rehearsal.
  std::function<std::uint32_t(SetId)> job_count;
  /// Called for some job that asks for a GPU, if any does. Absent in a rehearsal.
  std::function<void()> on_gpu_request;
};

/// Makes every job of the reading, and holds it against the file system and the pool. Throws macro::Error at
/// the first fault that stops the submit. Returns the warnings, of which each kind comes once.
std::vector<macro::Diagnostic> check_jobs(const submit::Reading& reading, const submit::Checks& checks,
                                          const Destination& destination);

}  // namespace roost::client

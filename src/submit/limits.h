#pragma once

#include <cstddef>
#include <cstdint>

namespace roost::submit {

/// These hold for one submit, over all of its queue statements and sets.
inline constexpr std::uint32_t max_jobs = 2'000'000;
inline constexpr std::size_t max_queue_statements = 1'000'000;
inline constexpr std::size_t max_sets = 10'000;
inline constexpr std::size_t max_submission_bytes = std::size_t{128} << 20;

/// These hold for each queue statement. A slice may choose from more items than there can be jobs.
inline constexpr std::size_t max_items = 4'000'000;
inline constexpr std::size_t max_queue_variables = 1'000;

/// These hold for all the commands of one job together.
inline constexpr std::size_t max_job_bytes = std::size_t{32} << 20;
inline constexpr std::size_t max_job_references = 1'000'000;
/// As classad/effort.h counts them. Parsing takes one for each byte.
inline constexpr std::uint64_t max_job_steps = 2'000'000;

}  // namespace roost::submit

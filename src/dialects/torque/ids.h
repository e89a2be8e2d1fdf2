#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "model/ids.h"
#include "protocol/client.pb.h"

namespace roost::torque {

/// The number of the first task, in a set of several jobs that was not submitted as an array.
inline constexpr std::uint32_t first_task = 0;

/// A job `7`, an array `7[]`, or its task `7[2]`.
struct Id {
  SetId set = 0;
  bool is_array = false;
  std::optional<std::uint32_t> task;

  /// Takes those forms, each with or without `.server` and `@server`. There is one server, so any name will
  /// do.
  static std::optional<Id> parse(std::string_view text);

  /// "7[2].head"
  std::string text(std::string_view server) const;
};

/// Whether an operand is the word for every job.
inline bool means_all(std::string_view operand) { return operand == "ALL" || operand == "all"; }

inline const std::string& server_name(const protocol::PoolInfo& pool) { return pool.host(); }

/// The queue of `queue`, `queue@server` or `@server`. Empty for the last.
inline std::string_view queue_of(std::string_view destination) {
  return destination.substr(0, destination.find('@'));
}

/// The refusals of Torque's server, by its numbers.
enum class Refusal {
  unknown_job = 15001,
  unauthorized = 15007,
  unknown_signal = 15015,
  running = 15017,
  wrong_state = 15018,
  unknown_queue = 15020,
  unknown_resource = 15037,
  not_rerunnable = 15040,
  bad_dependency = 15056,
  unknown_node = 15064,
};

/// A command exits with the number's low byte, such as 153.
constexpr int exit_status(Refusal refusal) { return static_cast<int>(refusal) % 256; }

/// Writes a line such as "qstat: Unknown Job Id Error 7.head" to standard error, and returns that status.
int report(std::string_view program, Refusal refusal, std::string_view subject);

/// Likewise for an operand that Id::parse() does not take. Returns 1.
int report_malformed_id(std::string_view program, std::string_view operand);

}  // namespace roost::torque

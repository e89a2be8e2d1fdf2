#pragma once

#include <chrono>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "client/pool.h"
#include "dialects/posix/tasks.h"
#include "submit/command_set.h"

namespace roost::posix {

/// Text that may differ from job to job, in the submit language.
class Pattern {
 public:
  Pattern() = default;
  /// Stands for exactly this text.
  Pattern(std::string_view plain);
  Pattern(const std::string& plain) : Pattern{std::string_view{plain}} {}
  Pattern(const char* plain) : Pattern{std::string_view{plain}} {}

  static Pattern set_id();
  /// Only for an array.
  static Pattern task();

  Pattern& operator+=(const Pattern& more);
  friend Pattern operator+(Pattern a, const Pattern& b) { return a += b; }

  bool empty() const { return pieces_.empty(); }
  /// For a command whose value is a path.
  std::string macro_text() const;
  /// For the inside of a quoted word of `environment`.
  std::string quoted_macro_text() const;
  /// For an edit: a ClassAd expression that gives each job its own text.
  std::string expression() const;
  /// As one word of the Environment attribute.
  Pattern quoted() const;
  std::string for_job(SetId set, std::uint32_t task) const;

 private:
  enum class Kind { plain, set_id, task };
  struct Piece {
    Kind kind;
    std::string text;
  };
  std::vector<Piece> pieces_;
};

/// What a job needs. What is absent is left to the queue's defaults, or in an edit as it is.
struct Needs {
  /// More than one makes a gang, whose script runs on the first. The amounts are for each node.
  std::optional<std::uint32_t> nodes;
  std::optional<std::int64_t> cpus, gpus, memory_mib, disk_kib;
  /// The pool's own resources.
  std::map<std::string, std::int64_t> others;
  std::optional<std::chrono::seconds> time;
  /// Any one of these will do.
  std::vector<std::string> hosts;
  /// A node must have all of these. Without `gpus`, the property `gpu` books one card of a node that has any.
  std::vector<std::string> properties;
  /// Further clauses of `requirements`.
  std::vector<std::string> conditions;
  std::optional<bool> may_overflow;
};

/// What `qsub` can give and `qalter` can change.
struct Settings {
  std::optional<std::string> name, queue;
  Needs needs;
  std::optional<std::int64_t> priority;
  /// In seconds since 1970.
  std::optional<std::int64_t> starts_after;
  std::optional<std::uint32_t> max_running_tasks;
  /// Strings for listings to show, by the name of their attribute.
  std::map<std::string, std::string> labels;
};

/// What either `qsub` comes to.
struct Request {
  Settings settings;
  /// The program or script, the variables that all tasks share, and any commands beyond those made here.
  submit::CommandSet job;
  /// A full path, as are the next three unless they are empty, which is /dev/null.
  std::string directory;
  Pattern input, output, error;
  /// These win over `job.environment`.
  std::map<std::string, Pattern> variables;
  std::optional<Tasks> tasks;
  bool is_held = false;
};

protocol::Submission submission_of(client::Pool& pool, Request request);
/// Queues it, after the checks that every submit has. Warnings go to standard error.
protocol::SetInfo submit(client::Pool& pool, Request request);

/// For an Act that edits waiting jobs.
std::vector<protocol::Attribute> edits_for(const Settings& settings);

/// A line for `job.commands` that gives the attribute this string.
submit::CommandSet::Command label(std::string_view attribute, std::string_view text);

/// Spreads cores that may lie anywhere over the fewest equal nodes that the pool has. Sets `nodes` and
/// `cpus`.
void spread_cores(Needs& needs, std::int64_t cores, const protocol::PoolInfo& pool);

/// Reads POSIX's [[[[CC]YY]MM]DD]hhmm[.SS] as the next such local time, in seconds since 1970.
std::optional<std::int64_t> parse_start_time(std::string_view text, std::int64_t now);

}  // namespace roost::posix

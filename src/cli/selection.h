#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "client/pool.h"
#include "model/ids.h"
#include "protocol/ranges.h"

namespace roost::cli {

/// The jobs that a command is about. All of them exist.
class Selection {
 public:
  /// Each word is a set ("12"), a job ("12.3"), some jobs ("12.3-9") or the name of sets of the
  /// caller's.
  static Selection named(client::Pool& pool, std::span<const std::string_view> words);
  /// The set that the caller submitted last, or none.
  static Selection latest(client::Pool& pool);
  /// Without the sets that the pool has forgotten.
  static Selection known(client::Pool& pool, const std::vector<SetId>& ids);
  static Selection of(std::span<const protocol::SetInfo> sets);

  void add(const protocol::SetInfo& set) { add(set, {set.id(), 0, set.job_count()}); }

  bool empty() const { return sets_.empty(); }
  const std::map<SetId, protocol::SetInfo>& sets() const { return sets_; }
  /// In order, and with no job twice.
  std::vector<protocol::Range> ranges() const;
  std::uint64_t job_count() const;
  bool has_whole_sets() const;

  /// Throws unless the caller owns all of them, or is an administrator. `deed` is as in "cancel it".
  void require_rights(const client::Caller& caller, std::string_view deed) const;

  /// Beware that the daemon takes an empty one for every job.
  const protocol::Selection& message() const { return message_; }

  /// As they would be typed: "12 13.0".
  std::string ids() const;

 private:
  void add(const protocol::SetInfo& set, const protocol::Range& range);

  protocol::Selection message_;
  std::map<SetId, protocol::SetInfo> sets_;
};

/// For a command that was given no id, and finds no latest set.
std::runtime_error no_jobs_yet(const client::Pool& pool);

/// The newest sets that have left the queue, by id. No owner is everyone, and a limit of 0 is none.
protocol::Sets finished_sets(client::Pool& pool, const std::string& owner, std::uint32_t limit);

/// Reads "12", "12.3", "12.3-9" and "12.3-12.9". A whole set ends at the largest number.
std::optional<protocol::Range> parse_range(std::string_view word);

/// "12.3" or "12.3-9".
std::string range_id(const protocol::Range& range);

/// What stands for the set in all that roost prints: "12", or "12.0" if that is its only job.
std::string set_id(const protocol::SetInfo& set);

protocol::Selection to_message(const protocol::Range& range);

}  // namespace roost::cli

#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "client/jobs.h"
#include "dialects/posix/tasks.h"

// Any job, however it was submitted, in the terms that both `qstat`s need.
namespace roost::posix {

/// The attribute with the text of an array's Tasks, and the one with a job's own.
inline constexpr const char* array_tasks = "ArrayTasks";
inline constexpr const char* array_task = "ArrayTask";

/// Absent unless the set is an array. The attribute is its owner's to write, so it is believed only if it
/// fits.
std::optional<Tasks> tasks_of(const protocol::SetInfo& set, const classad::Ad& job, std::uint32_t first_task);

/// Consecutive jobs of a set that a listing cannot tell apart. It is valid during the visit only.
struct Row {
  const protocol::SetInfo& set;
  const protocol::JobRecord& record;
  /// That of the first job.
  const classad::Ad& ad;
  /// For the others' ads, and the submission.
  const ads::JobAds& ads;
  std::uint32_t first, count;
  /// Null unless the set is an array. Any set of several jobs is one.
  const Tasks* tasks;
  /// They wait, or are held, and so do jobs that they depend on.
  bool waits_for_others;

  /// Its batch name, or else the last part of its program's path. Never empty.
  std::string name() const;
  /// As it was typed, or else the pool's default. Empty if there is neither.
  std::string queue(const protocol::Policy& policy) const;
};

enum class Sifted { take, skip, stop };

struct RowQuery {
  client::Listing listing = client::Listing::queue;
  client::Scope scope;
  /// The attributes that the listing shows, beside the name and the queue. Rows part where these differ.
  std::vector<std::string> attributes;
  /// The number of the first job of a set that was not submitted as an array.
  std::uint32_t first_task = 0;
  /// If given, it sees each stretch before any ad is made, which is most of a listing's cost.
  std::function<Sifted(const protocol::Stretch&, const protocol::SetInfo&)> sift = {};
};

/// Visits rows until the visitor returns false.
void for_each_row(client::Pool& pool, const RowQuery& query, const std::function<bool(const Row&)>& visit);

/// A set in the queue or the history, for commands that are given an id.
struct KnownSet {
  protocol::SetInfo info;
  std::optional<Tasks> tasks;
};
std::optional<KnownSet> find_set(client::Pool& pool, SetId id, std::uint32_t first_task);

/// For a table that programs split on blanks: printable, never empty, with `_` for each blank.
std::string one_word(std::string_view text);

/// The first `columns` of printable text, padded with blanks to that width.
std::string fit(std::string_view text, std::size_t columns);

/// "01:30:00". The hours may take more digits.
std::string clock_text(std::int64_t seconds);

}  // namespace roost::posix

#pragma once

#include <deque>
#include <optional>
#include <unordered_map>

#include "watch/kin.h"
#include "watch/process_table.h"

namespace roost::watch {

/// A stretch of time in which a process has been at work, more often than not. Times are uptimes.
class Streak {
 public:
  /// A pause ends it once that is longer than the window, or than the work before it.
  void extend(Duration from, Duration to, bool was_at_work, Duration window);

  explicit operator bool() const { return is_on_; }
  Duration since() const { return since_; }
  bool has_lasted(Duration span) const { return is_on_ && until_ - since_ >= span; }

 private:
  bool is_on_ = false;
  Duration since_{}, until_{}, credit_{};
};

/// The cores and the memory that processes outside the queue use. Times are uptimes.
class Census {
 public:
  struct Entry {
    Process process;
    Belongings belongings;
    bool is_ours = false;
    /// See neighbours.h. What it uses is measured, and not added up.
    bool is_neighbours = false;
    /// Since the count before. Children that came and went in that time count as their parent.
    double cores = 0;
    Streak on_core;
  };
  struct Use {
    double cores = 0;
    std::int64_t memory_kib = 0;
  };

  void count(const ProcessTable& table, const Forebears& forebears, Duration now, Duration window,
             const Forebears& neighbours = {});

  /// The least over the window, so that a burst changes nothing and an end counts at once.
  Use sustained() const { return sustained_; }
  /// Whether most of those cores went to processes that have since ended or gone to sleep. It reads only
  /// those.
  bool is_outdated(const ProcessTable& table) const;
  const std::unordered_map<pid_t, Entry>& entries() const { return entries_; }

 private:
  using Entries = std::unordered_map<pid_t, Entry>;

  Entries list(const ProcessTable& table, const Forebears& forebears, const Forebears& neighbours) const;
  std::unordered_map<pid_t, Duration> bequests(const Entries& living) const;
  void remember(Use use, Duration now, Duration window);

  Entries entries_;
  /// Each is of the time from the one before it.
  std::deque<std::pair<Duration, Use>> history_;
  Use sustained_;
};

}  // namespace roost::watch

#include "watch/census.h"

#include <algorithm>

namespace roost::watch {
namespace {

using Entry = Census::Entry;

/// On a crowded machine a process that wants a whole core gets a small part of one.
constexpr double held_core = 0.5, crowded_core = 0.1;
/// An average over this long says little of the present.
constexpr Duration long_span = std::chrono::seconds{5};

const Entry* find_same(const std::unordered_map<pid_t, Entry>& entries, const Process& process) {
  const auto found = entries.find(process.pid);
  const bool is_same = found != entries.end() && found->second.process.start_ticks == process.start_ticks;
  return is_same ? &found->second : nullptr;
}

double ratio(Duration part, Duration whole) {
  constexpr Duration shortest{100};  // The kernel counts in hundredths of a second.
  return static_cast<double>(part.count()) / static_cast<double>(std::max(whole, shortest).count());
}

/// Pages that processes share are in the figure of each.
std::int64_t plausible_kib(std::int64_t sum, std::int64_t largest, std::int64_t unexplained) {
  return std::min(sum, std::max(largest, unexplained));
}

}  // namespace

void Streak::extend(Duration from, Duration to, bool was_at_work, Duration window) {
  if (was_at_work && !is_on_) {
    since_ = from;
    credit_ = {};
  }
  if (was_at_work) until_ = to;
  credit_ = was_at_work ? std::min(credit_ + (to - from), window) : credit_ - (to - from);
  is_on_ = was_at_work || (is_on_ && credit_ >= Duration{});
}

Census::Entries Census::list(const ProcessTable& table, const Forebears& forebears,
                             const Forebears& neighbours) const {
  Entries entries;
  entries.reserve(entries_.size());
  for (Process& process : table.all()) {
    const Entry* before = find_same(entries_, process);
    // Its second file costs as much as its first, and most processes sleep.
    const bool is_unchanged = before != nullptr && before->process.resident_pages == process.resident_pages;
    const auto belongings = is_unchanged ? before->belongings : table.belongings_of(process.pid);
    const pid_t pid = process.pid;
    if (belongings) entries.emplace(pid, Entry{std::move(process), *belongings});
  }
  const auto parent_of = [&](pid_t child) {
    const auto found = entries.find(child);
    return found == entries.end() ? 0 : found->second.process.parent;
  };
  for (auto& [pid, entry] : entries) {
    entry.is_ours = run_of(pid, forebears, parent_of).has_value();
    entry.is_neighbours = !neighbours.empty() && run_of(pid, neighbours, parent_of);
  }
  return entries;
}

/// The whole time of a process that ends passes to its parent, and we have counted some of that already.
std::unordered_map<pid_t, Duration> Census::bequests(const Entries& living) const {
  std::unordered_map<pid_t, Duration> by_heir;
  for (const auto& [pid, entry] : entries_) {
    const Entry* heir = &entry;
    for (std::size_t steps = 0; find_same(living, heir->process) == nullptr && steps < entries_.size();
         ++steps) {
      const auto parent = entries_.find(heir->process.parent);
      if (parent == entries_.end()) break;
      heir = &parent->second;
    }
    if (heir != &entry) by_heir[heir->process.pid] += entry.process.cpu + entry.process.children_cpu;
  }
  return by_heir;
}

void Census::count(const ProcessTable& table, const Forebears& forebears, Duration now, Duration window,
                   const Forebears& neighbours) {
  Entries entries = list(table, forebears, neighbours);
  auto counted = bequests(entries);
  const Duration last = history_.empty() ? Duration{} : history_.back().first;
  // Then the window holds nothing else by which to tell a burst, and only age can.
  const bool is_after_gap = history_.empty() || now - last >= window;

  Use use;
  double possible_cores = 0;
  std::int64_t largest_kib = 0, ours_kib = 0;
  for (auto& [pid, entry] : entries) {
    const Process& process = entry.process;
    if (entry.is_ours || entry.is_neighbours) ours_kib += entry.belongings.memory_kib;
    if (entry.is_ours || process.is_zombie) continue;

    Duration from = process.start, own = process.cpu, inherited = process.children_cpu;
    if (const Entry* before = find_same(entries_, process)) {
      from = last;
      own -= before->process.cpu;
      inherited = std::max(inherited - before->process.children_cpu - counted[pid], Duration{});
      entry.on_core = before->on_core;
    }
    entry.cores = ratio(own + inherited, now - from);
    // A shell whose commands have long ended has held nothing.
    const double held = is_after_gap && !entry.on_core ? ratio(own, now - from) : entry.cores;
    const bool is_crowded = process.is_runnable && !history_.empty() && held >= crowded_core;
    entry.on_core.extend(from, now, held >= held_core || is_crowded, window);
    if (entry.is_neighbours) continue;

    possible_cores +=
        std::max(process.threads > 1 ? ratio(own, now - from) : 0, process.is_runnable ? 1.0 : 0);
    if (is_after_gap && now - process.start < window) continue;
    use.cores += is_after_gap ? entry.cores : ratio(own + inherited, now - std::min(from, last));
    use.memory_kib += entry.belongings.memory_kib;
    largest_kib = std::max(largest_kib, entry.belongings.memory_kib);
  }
  const std::int64_t in_use_kib = table.memory_in_use_kib();
  use.memory_kib = std::min(plausible_kib(use.memory_kib, largest_kib, in_use_kib - ours_kib), in_use_kib);

  entries_ = std::move(entries);
  remember(use, now, window);
  if (is_after_gap || now - last >= long_span) sustained_.cores = std::min(sustained_.cores, possible_cores);
}

bool Census::is_outdated(const ProcessTable& table) const {
  if (sustained_.cores < crowded_core) return false;
  double gone = 0;
  for (const auto& [pid, entry] : entries_) {
    if (entry.is_neighbours || entry.cores < crowded_core) continue;
    const std::optional<Process> process = table.find(pid);
    if (!process || (!process->is_runnable && process->threads == 1)) gone += entry.cores;
  }
  return gone > sustained_.cores / 2;
}

void Census::remember(Use use, Duration now, Duration window) {
  while (!history_.empty() && history_.front().first <= now - window) history_.pop_front();
  history_.emplace_back(now, use);
  sustained_ = use;
  for (const auto& [at, earlier] : history_) {
    sustained_.cores = std::min(sustained_.cores, earlier.cores);
    sustained_.memory_kib = std::min(sustained_.memory_kib, earlier.memory_kib);
  }
}

}  // namespace roost::watch

#include "worker/log_writer.h"

#include <algorithm>
#include <array>
#include <span>

#include <fmt/core.h>

#include "os/sync.h"

namespace roost::worker {
namespace {

/// Whether the cause may go away by itself, unlike a missing folder or permission.
bool is_passing(const std::system_error& error) {
  constexpr std::array codes{ENOSPC, EDQUOT, EFBIG,  EIO,    ESTALE,   ETIMEDOUT,
                             EAGAIN, EMFILE, ENFILE, ENOMEM, ENOTCONN, EHOSTDOWN};
  return std::ranges::count(codes, error.code().value()) > 0;
}

std::span<const Entry> after(std::span<const Entry> entries, std::uint64_t sequence) {
  return {std::ranges::upper_bound(entries, sequence, {}, &protocol::LogEntry::sequence), entries.end()};
}

}  // namespace

void LogWriter::accept(protocol::LogOrder order) {
  std::set<std::string> touched;
  for (protocol::LogEntry& entry : *order.mutable_entries()) {
    const std::string& path = *touched.insert(std::move(*entry.mutable_path())).first;
    logs_[path].unsynced.push_back(std::make_shared<protocol::LogEntry>(std::move(entry)));
  }
  for (const protocol::LogMark& mark : order.doubtful()) {
    if (!touched.contains(mark.path())) continue;
    Log& log = logs_.at(mark.path());
    log.doubtful = true;
    log.written.offset = log.synced.offset = mark.offset();
  }
  for (const std::string& path : touched) start_write(path);
}

std::optional<Clock::time_point> LogWriter::start_due() {
  const Clock::time_point now = hurried_ ? Clock::time_point::max() : Clock::now();
  for (; !retries_.empty() && retries_.front().first <= now; retries_.pop_front()) {
    const auto found = logs_.find(retries_.front().second);
    if (found == logs_.end()) continue;
    found->second.awaits_retry = false;
    start_write(found->first);
  }

  std::optional<Clock::time_point> next;
  if (!retries_.empty()) next = retries_.front().first;
  for (auto& [id, volume] : volumes_) {
    if (volume.syncing || volume.dirty.empty()) continue;
    if (volume.due <= now) {
      start_sync(id, volume);
    } else {
      next = sooner(next, volume.due);
    }
  }
  return next;
}

void LogWriter::hurry() { hurried_ = true; }

void LogWriter::start_write(const std::string& path) {
  Log& log = logs_.at(path);
  const std::span<const Entry> waiting = after(log.unsynced, log.written.sequence);
  if (waiting.empty()) return;
  const std::uint64_t sequence = waiting.back()->sequence();
  if (log.awaits_retry) report_handled(log, sequence);
  if (log.awaits_retry || log.writing) return;

  log.writing = true;
  std::optional<std::uint64_t> doubtful_from;
  if (std::exchange(log.doubtful, false)) doubtful_from = log.written.offset;
  threads_.start([this, path, sequence, doubtful_from,
                  entries = std::vector<Entry>{waiting.begin(), waiting.end()}]() -> Threads::Sequel {
    try {
      const Appended appended = append_entries(path, entries, doubtful_from);
      return [=, this] { on_written(path, sequence, appended); };
    } catch (const std::system_error& error) {
      return [=, this] { on_write_failed(path, sequence, error); };
    }
  });
}

void LogWriter::on_written(const std::string& path, std::uint64_t sequence, const Appended& appended) {
  Log& log = logs_.at(path);
  log.writing = false;
  report_handled(log, sequence);
  if (!log.doubtful) {  // Otherwise a sync has failed meanwhile, and earlier records may be missing.
    log.written = {sequence, appended.end};
    Volume& volume = volumes_[appended.volume];
    if (volume.dirty.empty()) volume.due = Clock::now() + delays_.sync;
    volume.dirty.insert(path);
  }
  start_write(path);
}

void LogWriter::on_write_failed(const std::string& path, std::uint64_t sequence,
                                const std::system_error& error) {
  Log& log = logs_.at(path);
  complain(log, error);
  if (is_passing(error)) {
    log.writing = false;
    retry_later(path, log);
  } else {
    on_written(path, sequence, {.end = log.written.offset});
  }
}

void LogWriter::start_sync(VolumeId id, Volume& volume) {
  Marks marks;
  std::set<std::string> to_sync;
  for (const std::string& path : std::exchange(volume.dirty, {})) {
    const auto found = logs_.find(path);
    if (found == logs_.end()) continue;
    marks.emplace_back(path, found->second.written);
    // A new file's name is in its folder.
    if (id) to_sync.insert({path, path.substr(0, path.rfind('/') + 1)});
  }

  volume.syncing = true;
  threads_.start(
      [this, &volume, marks = std::move(marks),
       paths = std::vector<std::string>{to_sync.begin(), to_sync.end()}]() mutable -> Threads::Sequel {
        std::optional<std::system_error> failure;
        try {
          os::sync_paths(paths);
        } catch (const std::system_error& error) {
          failure = error;
        }
        return [this, &volume, failure, done = std::move(marks)] {
          volume.syncing = false;
          failure ? on_sync_failed(done, *failure) : on_synced(done);
        };
      });
}

void LogWriter::on_synced(const Marks& marks) {
  for (const auto& [path, mark] : marks) {
    const auto found = logs_.find(path);
    if (found == logs_.end() || mark.sequence <= found->second.synced.sequence) continue;
    protocol::LogMark& reported = *report().add_synced();
    reported.set_path(path);
    reported.set_sequence(mark.sequence);
    reported.set_offset(mark.offset);

    Log& log = found->second;
    log.synced = mark;
    if (log.written.sequence < mark.sequence) log.written = mark;
    if (!log.doubtful) log.complained = false;
    std::erase_if(log.unsynced, [&](const Entry& entry) { return entry->sequence() <= log.synced.sequence; });
    if (log.unsynced.empty() && !log.writing) logs_.erase(found);
  }
}

void LogWriter::on_sync_failed(const Marks& marks, const std::system_error& error) {
  for (const auto& [path, mark] : marks) {
    const auto found = logs_.find(path);
    if (found == logs_.end()) continue;
    Log& log = found->second;
    complain(log, error);
    if (!is_passing(error)) continue;
    log.written = log.synced;
    retry_later(path, log);
  }
  if (!is_passing(error)) on_synced(marks);
}

void LogWriter::retry_later(const std::string& path, Log& log) {
  log.doubtful = true;
  if (!log.unsynced.empty()) report_handled(log, log.unsynced.back()->sequence());
  // In a hurry the entries stay in the outbox, for the next worker.
  if (!std::exchange(log.awaits_retry, true) && !hurried_)
    retries_.emplace_back(Clock::now() + delays_.retry, path);
}

protocol::LogReport& LogWriter::report() {
  constexpr int most_items = 200;  // Each may hold a path of PATH_MAX bytes.
  const auto is_full = [](const protocol::LogReport& last) {
    return last.handled_size() + last.synced_size() + last.problems_size() >= most_items;
  };
  return reports_.empty() || is_full(reports_.back()) ? reports_.emplace_back() : reports_.back();
}

void LogWriter::report_handled(Log& log, std::uint64_t sequence) {
  for (const Entry& entry : after(log.unsynced, log.handled)) {
    if (entry->sequence() > sequence) break;
    report().add_handled(log.handled = entry->sequence());
  }
}

void LogWriter::complain(Log& log, const std::system_error& error) {
  if (std::exchange(log.complained, true)) return;
  report().add_problems(
      fmt::format("event log: {}; {}", error.what(),
                  is_passing(error) ? "its records wait for another try" : "its records are dropped"));
}

}  // namespace roost::worker

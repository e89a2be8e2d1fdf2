#include "store/store.h"

#include <algorithm>
#include <filesystem>
#include <map>
#include <stdexcept>

#include <fmt/core.h>

#include "os/file.h"
#include "protocol/phases.h"
#include "protocol/ranges.h"
#include "store/columns.h"
#include "store/schema.h"

namespace roost::store {
namespace {

using protocol::Stretch;

/// Refuses what SQLite would take for a new file or an empty log. The ballast shows that it is not new.
std::string examined(const std::string& path, const Ballast& ballast) {
  namespace fs = std::filesystem;
  if (!fs::exists(path)) {
    ballast.remove();
    return path;
  }
  if (fs::is_empty(path) && ballast.exists()) throw Damaged{"the store is damaged: its file is empty"};
  constexpr std::string_view log_magic = "\x37\x7f\x06", unwritten{"\0\0\0", 3};
  const std::string start = fs::exists(path + "-wal") ? os::read_file(path + "-wal", log_magic.size()) : "";
  if (!log_magic.starts_with(start) && !unwritten.starts_with(start))
    throw Damaged{"the store is damaged: its write-ahead log is not one"};
  return path;
}

void write_fleet(Database& db, const FleetChanges& changes) {
  if (changes.next_allocation)
    db.run("INSERT OR REPLACE INTO fleet VALUES(1, ?)", column(*changes.next_allocation));
  for (const std::string& tag : changes.removed_outlets) db.run("DELETE FROM outlets WHERE tag = ?", tag);
  for (const protocol::Outlet& outlet : changes.outlets)
    db.run("INSERT OR REPLACE INTO outlets VALUES(?, ?)", outlet.tag(), outlet.SerializeAsString());
  for (const std::uint64_t id : changes.removed_allocations)
    db.run("DELETE FROM allocations WHERE id = ?", column(id));
  for (const protocol::Allocation& allocation : changes.allocations)
    db.run("INSERT OR REPLACE INTO allocations VALUES(?, ?)", column(allocation.id()),
           allocation.SerializeAsString());
}

void recover_fleet(Database& db, Recovered& recovered) {
  for (Rows rows = db.query("SELECT next_allocation FROM fleet"); rows.next();)
    recovered.next_allocation = static_cast<std::uint64_t>(rows.integer(0));
  for (Rows rows = db.query("SELECT outlet FROM outlets"); rows.next();)
    *recovered.overflow.add_outlets() = decode<protocol::Outlet>(rows.bytes(0));
  for (Rows rows = db.query("SELECT allocation FROM allocations"); rows.next();)
    *recovered.overflow.add_allocations() = decode<protocol::Allocation>(rows.bytes(0));
}

void write_members(Database& db, const Changes& changes) {
  for (const std::string& name : changes.removed_members) db.run("DELETE FROM members WHERE name = ?", name);
  for (const protocol::Member& member : changes.members)
    db.run("INSERT OR REPLACE INTO members VALUES(?, ?)", member.name(), member.SerializeAsString());
  if (changes.invitations)
    db.run("INSERT OR REPLACE INTO invitations VALUES(1, ?)", changes.invitations->SerializeAsString());
}

/// Returns whether it had any there.
bool move_runs(protocol::JobRecord& record, const std::string& from, const std::string& to) {
  if (!protocol::has_live_run(record)) return false;
  bool has_moved = false;
  const auto move = [&](protocol::Run& run) {
    if (run.node() != from) return;
    run.set_node(to);
    has_moved = true;
  };
  move(*record.mutable_run());
  std::ranges::for_each(*record.mutable_mates(), move);
  return has_moved;
}

void add_to_history_of(Database& db, const std::string& owner, std::int64_t jobs, std::int64_t bytes) {
  db.run(R"sql(INSERT INTO histories VALUES(?1, ?2, ?3)
               ON CONFLICT(owner) DO UPDATE SET jobs = jobs + ?2, bytes = bytes + ?3)sql",
         owner, jobs, bytes);
}

void write_set(Database& db, const protocol::SetInfo& set, std::int64_t more_bytes) {
  std::int64_t finished_before = 0, bytes = 0;
  bool is_known = false;
  for (Rows rows = db.query("SELECT finished_at, bytes FROM sets WHERE id = ?", set.id()); rows.next();
       is_known = true) {
    finished_before = rows.integer(0);
    bytes = rows.integer(1);
  }
  if (finished_before != 0) add_to_history_of(db, set.owner(), -column(set.job_count()), -bytes);
  bytes += more_bytes;
  if (set.finished_at() != 0) add_to_history_of(db, set.owner(), set.job_count(), bytes);

  const std::string info = set.SerializeAsString();
  // To set an indexed column, even to the value that it has, would write more pages in most commits.
  if (is_known && finished_before == set.finished_at())
    return db.run("UPDATE sets SET bytes = ?, info = ? WHERE id = ?", bytes, info, set.id());
  db.run(R"sql(INSERT INTO sets VALUES(?1, ?2, ?3, ?4, ?5, ?6)
               ON CONFLICT(id) DO UPDATE SET bytes = ?4, finished_at = ?5, info = ?6)sql",
         set.id(), set.owner(), set.job_count(), bytes, set.finished_at(), info);
}

/// Submissions, history and sets.
void write_sets(Database& db, const Changes& changes) {
  std::map<std::int64_t, std::int64_t> more_bytes;
  for (const auto& [key, submission] : changes.submissions) {
    const std::string bytes = submission->SerializeAsString();
    more_bytes[key.set] += std::ssize(bytes);
    db.run("INSERT INTO submissions VALUES(?, ?, ?)", key.set, key.key, bytes);
  }
  for (const std::uint64_t row : changes.unfinished) {
    for (Rows rows = db.query("SELECT set_id, length(stretch) FROM history WHERE id = ?", column(row));
         rows.next();)
      more_bytes[rows.integer(0)] -= rows.integer(1);
    db.run("DELETE FROM history WHERE id = ?", column(row));
  }
  for (const Stretch& jobs : changes.finished) {
    const std::string bytes = jobs.SerializeAsString();
    more_bytes[jobs.set()] += std::ssize(bytes);
    db.run("INSERT INTO history VALUES(NULL, ?, ?, ?, ?, ?)", jobs.set(), jobs.first(),
           protocol::end_of(jobs), jobs.record().phase(), bytes);
  }
  for (const protocol::SetInfo& set : changes.sets) write_set(db, set, more_bytes[set.id()]);
}

}  // namespace

Store::Store(const std::string& path) : path_{path}, ballast_{path}, database_{examined(path, ballast_)} {
  database_.leave_as_found(std::filesystem::exists(path + "-wal"));
  // Under an exclusive lock the write-ahead log needs no shared memory, so it works on NFS.
  database_.script("PRAGMA locking_mode = EXCLUSIVE");
  const std::int64_t version = single_integer(database_, "PRAGMA user_version");
  const bool is_new = single_integer(database_, "SELECT count(*) FROM sqlite_master") == 0;
  if (!is_new && single_integer(database_, "PRAGMA application_id") != application_id) {
    throw std::runtime_error{fmt::format("'{}' is not a store of roost's", path)};
  }
  if (version > format_version) {
    throw std::runtime_error{
        fmt::format("the store '{}' has format {}, and this roost knows formats up to {}. Use the newer "
                    "roost that wrote it.",
                    path, version, format_version)};
  }
  if (is_new && ballast_.exists()) throw Damaged{"the store is damaged: it has lost its tables"};
  database_.leave_as_found(false);
  if (is_new) database_.script("PRAGMA auto_vacuum = INCREMENTAL");  // The first write settles it.
  database_.script(
      "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA journal_size_limit = 8388608;"
      "PRAGMA temp_store = MEMORY");
  // A short log is soon written over, and to sync that takes about half as long as to sync a growing file.
  database_.script("PRAGMA wal_autocheckpoint = 256");
  if (is_new) {
    database_.script(fmt::format("BEGIN; {} PRAGMA application_id = {}; PRAGMA user_version = {}; COMMIT",
                                 schema, application_id, format_version));
  }
  is_forgetting_ = single_integer(database_, "SELECT forgetting FROM pool") != 0;
  is_shrinking_ = has_pages_to_spare();
}

std::string Store::host() {
  Rows rows = database_.query("SELECT host FROM pool");
  rows.next();
  return std::string{rows.bytes(0)};
}

void Store::move_to(const std::string& host) {
  const std::string earlier = this->host();
  if (earlier == host) return;
  Recovered recovered = recover();
  Changes changes{.drains = std::move(recovered.drains), .removed_members = {host}};
  for (protocol::Drain& drain : *changes.drains->mutable_drains()) {
    if (drain.node() == earlier) drain.set_node(host);
  }
  if (auto& notes = *changes.drains->mutable_notes(); notes.contains(earlier)) {
    notes[host] = std::string{notes.at(earlier)};
    notes.erase(earlier);
  }
  for (Stretch& jobs : recovered.queue) {
    if (move_runs(*jobs.mutable_record(), earlier, host)) changes.queued.push_back(std::move(jobs));
  }
  database_.transact([&] {
    write(changes);
    database_.run("UPDATE pool SET host = ?", host);
  });
}

Recovered Store::recover() {
  Recovered recovered;
  for (Rows rows = database_.query("SELECT next_set, next_run, next_log_entry, drains FROM pool");
       rows.next();) {
    recovered.counters = {static_cast<SetId>(rows.integer(0)), static_cast<std::uint64_t>(rows.integer(1)),
                          static_cast<std::uint64_t>(rows.integer(2))};
    recovered.drains = decode<protocol::Drains>(rows.bytes(3));
  }
  for (Rows rows = database_.query(
           "SELECT info, submission FROM sets JOIN submissions USING(id) WHERE finished_at = 0 ORDER BY id");
       rows.next();) {
    recovered.sets.push_back(decode_set(rows));
  }
  for (Rows rows = database_.query("SELECT stretch FROM queue"); rows.next();) {
    recovered.queue.push_back(decode<Stretch>(rows.bytes(0)));
  }
  for (Rows rows = database_.query("SELECT memory FROM scheduler"); rows.next();) {
    recovered.scheduler_memory = decode<protocol::SchedulerMemory>(rows.bytes(0));
  }
  for (Rows rows = database_.query("SELECT member FROM members"); rows.next();)
    recovered.members.push_back(decode<protocol::Member>(rows.bytes(0)));
  for (Rows rows = database_.query("SELECT invitations FROM invitations"); rows.next();)
    recovered.invitations = decode<protocol::Invitations>(rows.bytes(0));
  for (Rows rows = database_.query("SELECT set_id, draft FROM notice_drafts"); rows.next();)
    recovered.notice_drafts.emplace(static_cast<SetId>(rows.integer(0)), rows.bytes(1));
  for (Rows rows = database_.query("SELECT trace FROM live_traces"); rows.next();)
    recovered.traces.push_back(decode<protocol::Trace>(rows.bytes(0)));
  recover_fleet(database_, recovered);
  const std::int64_t oldest = std::int64_t{recovered.counters.next_set} - column(remembered_keys);
  for (Rows rows = database_.query("SELECT key, id FROM submissions WHERE id >= ? ORDER BY id", oldest);
       rows.next();) {
    recovered.keys.push_back({std::string{rows.bytes(0)}, static_cast<SetId>(rows.integer(1))});
  }
  return recovered;
}

void Store::check_room() const {
  if (!ballast_.refill()) throw DiskFull{path_};
}

void Store::commit(const Changes& changes) {
  if (changes.size() == 0 && !is_forgetting_) {
    if (is_shrinking_) give_back_some_pages();  // In a commit of its own, which nobody waits for.
    return;
  }
  const auto is_finished = [](const protocol::SetInfo& set) { return set.finished_at() != 0; };
  const bool may_forget = is_forgetting_ || std::ranges::any_of(changes.sets, is_finished);
  bool has_more = false;
  database_.transact([&] {
    write(changes);
    has_more = may_forget && forget_some();
    if (may_forget) is_shrinking_ = has_pages_to_spare();
  });
  is_forgetting_ = has_more;
}

void Store::commit_on_full_disk(const Changes& changes) {
  // A little at a time, since whatever filled the disk may take what we leave.
  for (off_t bytes = off_t{64} << 10;; bytes *= 2) {
    try {
      database_.transact([&] { write(changes); });
      is_forgetting_ = true;
      return;
    } catch (const DiskFull&) {
      if (!ballast_.shed(bytes)) throw;
    }
  }
}

void Store::write(const Changes& changes) {
  Database& db = database_;
  if (const auto& counters = changes.counters) {
    db.run("UPDATE pool SET next_set = ?, next_run = ?, next_log_entry = ?", counters->next_set,
           column(counters->next_run), column(counters->next_log_entry));
  }
  write_sets(db, changes);
  for (const auto& [set, needed] : changes.needs)
    db.run("INSERT OR IGNORE INTO needs VALUES(?, ?)", set, needed);
  for (const JobId first : changes.dequeued) {
    db.run("DELETE FROM queue WHERE set_id = ? AND first = ?", first.set, first.proc);
  }
  for (const Stretch& jobs : changes.queued) {
    db.run("INSERT OR REPLACE INTO queue VALUES(?, ?, ?)", jobs.set(), jobs.first(),
           jobs.SerializeAsString());
  }
  write_outbox(changes);
  write_usage(changes);
  write_members(db, changes);
  write_fleet(db, changes.fleet);
  if (const auto& memory = changes.scheduler_memory)
    db.run("UPDATE scheduler SET memory = ?", memory->SerializeAsString());
  if (changes.drains) db.run("UPDATE pool SET drains = ?", changes.drains->SerializeAsString());
}

}  // namespace roost::store

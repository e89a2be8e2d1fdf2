#include "store/store.h"

#include <algorithm>
#include <array>
#include <limits>
#include <set>
#include <stdexcept>

#include <fmt/core.h>

#include "protocol/ranges.h"

namespace roost::store {
namespace {

using protocol::Stretch;

constexpr std::int64_t application_id = 0x726f6f73;  // "roos"
constexpr std::int64_t page_rows = 2000;
constexpr std::size_t reply_bytes = std::size_t{8} << 20;
constexpr std::int64_t largest = std::numeric_limits<std::int64_t>::max();

// Each BLOB but the keys and paths is a message of the protocol folder.
constexpr const char* schema = R"sql(
  CREATE TABLE pool(host BLOB NOT NULL, next_set INTEGER NOT NULL, next_run INTEGER NOT NULL,
                    next_log_entry INTEGER NOT NULL);
  INSERT INTO pool VALUES(x'', 1, 1, 1);
  CREATE TABLE scheduler(memory BLOB NOT NULL);
  INSERT INTO scheduler VALUES(x'');
  CREATE TABLE submissions(id INTEGER PRIMARY KEY, key BLOB NOT NULL, submission BLOB NOT NULL);
  CREATE TABLE sets(id INTEGER PRIMARY KEY, in_queue INTEGER NOT NULL, info BLOB NOT NULL);
  CREATE INDEX sets_in_queue ON sets(id) WHERE in_queue;
  CREATE TABLE queue(set_id INTEGER, first INTEGER, stretch BLOB NOT NULL, PRIMARY KEY(set_id, first))
    WITHOUT ROWID;
  CREATE TABLE history(id INTEGER PRIMARY KEY, set_id INTEGER NOT NULL, first INTEGER NOT NULL,
                       past_last INTEGER NOT NULL, phase INTEGER NOT NULL, stretch BLOB NOT NULL);
  CREATE INDEX history_by_set ON history(set_id, id, first, past_last, phase);
  CREATE TABLE outbox(path BLOB, sequence INTEGER, entry BLOB NOT NULL, PRIMARY KEY(path, sequence))
    WITHOUT ROWID;
  CREATE TABLE logs(path BLOB PRIMARY KEY, synced_bytes INTEGER NOT NULL) WITHOUT ROWID;
)sql";

template <typename Message>
Message decode(std::string_view bytes) {
  Message message;
  if (!message.ParseFromArray(bytes.data(), static_cast<int>(bytes.size()))) {
    throw std::runtime_error{fmt::format("the store is damaged: a {} cannot be read", message.GetTypeName())};
  }
  return message;
}

std::int64_t single_integer(Database& database, const char* sql) {
  Rows rows = database.query(sql);
  rows.next();
  return rows.integer(0);
}

std::int64_t column(std::uint64_t number) { return static_cast<std::int64_t>(number); }

Set decode_set(const Rows& rows) {
  return {decode<protocol::SetInfo>(rows.bytes(0)),
          std::make_shared<protocol::Submission>(decode<protocol::Submission>(rows.bytes(1)))};
}

constexpr const char* select_set =
    "SELECT info, submission FROM sets JOIN submissions USING(id) WHERE id = ?";

}  // namespace

Store::Store(const std::string& path) : database_{path} {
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
  database_.script(
      "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA journal_size_limit = 8388608");
  if (is_new) {
    database_.script(fmt::format("BEGIN; {} PRAGMA application_id = {}; PRAGMA user_version = {}; COMMIT",
                                 schema, application_id, format_version));
  }
}

std::string Store::host() {
  Rows rows = database_.query("SELECT host FROM pool");
  rows.next();
  return std::string{rows.bytes(0)};
}

void Store::set_host(const std::string& host) { database_.run("UPDATE pool SET host = ?", host); }

Recovered Store::recover() {
  Recovered recovered;
  for (Rows rows = database_.query("SELECT next_set, next_run, next_log_entry FROM pool"); rows.next();) {
    recovered.counters = {static_cast<SetId>(rows.integer(0)), static_cast<std::uint64_t>(rows.integer(1)),
                          static_cast<std::uint64_t>(rows.integer(2))};
  }
  for (Rows rows =
           database_.query("SELECT info, submission FROM sets JOIN submissions USING(id) WHERE in_queue");
       rows.next();) {
    recovered.sets.push_back(decode_set(rows));
  }
  for (Rows rows = database_.query("SELECT stretch FROM queue"); rows.next();) {
    recovered.queue.push_back(decode<Stretch>(rows.bytes(0)));
  }
  for (Rows rows = database_.query("SELECT memory FROM scheduler"); rows.next();) {
    recovered.scheduler_memory = decode<protocol::SchedulerMemory>(rows.bytes(0));
  }
  const std::int64_t oldest = std::int64_t{recovered.counters.next_set} - column(remembered_keys);
  for (Rows rows = database_.query("SELECT key, id FROM submissions WHERE id >= ? ORDER BY id", oldest);
       rows.next();) {
    recovered.keys.push_back({std::string{rows.bytes(0)}, static_cast<SetId>(rows.integer(1))});
  }
  return recovered;
}

void Store::commit(const Changes& changes) {
  if (changes.size() == 0) return;
  Database& db = database_;
  db.run("BEGIN");
  if (const auto& counters = changes.counters) {
    db.run("UPDATE pool SET next_set = ?, next_run = ?, next_log_entry = ?", counters->next_set,
           column(counters->next_run), column(counters->next_log_entry));
  }
  for (const auto& [key, submission] : changes.submissions) {
    db.run("INSERT INTO submissions VALUES(?, ?, ?)", key.set, key.key, submission->SerializeAsString());
  }
  for (const protocol::SetInfo& set : changes.sets) {
    db.run("INSERT OR REPLACE INTO sets VALUES(?, ?, ?)", set.id(), set.finished_at() == 0,
           set.SerializeAsString());
  }
  for (const JobId first : changes.dequeued) {
    db.run("DELETE FROM queue WHERE set_id = ? AND first = ?", first.set, first.proc);
  }
  for (const Stretch& jobs : changes.queued) {
    db.run("INSERT OR REPLACE INTO queue VALUES(?, ?, ?)", jobs.set(), jobs.first(),
           jobs.SerializeAsString());
  }
  for (const std::uint64_t row : changes.unfinished) db.run("DELETE FROM history WHERE id = ?", column(row));
  for (const Stretch& jobs : changes.finished) {
    db.run("INSERT INTO history VALUES(NULL, ?, ?, ?, ?, ?)", jobs.set(), jobs.first(),
           protocol::end_of(jobs), jobs.record().phase(), jobs.SerializeAsString());
  }
  for (const protocol::LogEntry& entry : changes.log_entries) {
    db.run("INSERT INTO outbox VALUES(?, ?, ?)", entry.path(), column(entry.sequence()),
           entry.SerializeAsString());
  }
  for (const protocol::LogMark& mark : changes.log_marks) {
    db.run("DELETE FROM outbox WHERE path = ? AND sequence <= ?", mark.path(), column(mark.sequence()));
    db.run("INSERT OR REPLACE INTO logs VALUES(?, ?)", mark.path(), column(mark.offset()));
  }
  if (const auto& memory = changes.scheduler_memory)
    db.run("UPDATE scheduler SET memory = ?", memory->SerializeAsString());
  db.run("COMMIT");
}

protocol::Sets Store::list_sets(const protocol::ListSets& request) {
  protocol::Sets found;
  const auto collect = [&](Rows rows) {
    while (rows.next()) *found.add_sets() = decode<protocol::SetInfo>(rows.bytes(0));
  };
  if (!request.ids().empty()) {
    for (const SetId id : std::set<SetId>{request.ids().begin(), request.ids().end()}) {
      collect(database_.query("SELECT info FROM sets WHERE id = ?", id));
    }
  } else if (request.finished()) {
    collect(
        database_.query("SELECT info FROM (SELECT id, info FROM sets WHERE NOT in_queue ORDER BY id DESC "
                        "LIMIT ?) ORDER BY id",
                        request.limit() == 0 ? largest : request.limit()));
  } else {
    collect(database_.query("SELECT info FROM sets WHERE in_queue ORDER BY id"));
  }
  return found;
}

protocol::StoredSets Store::get_submissions(const protocol::GetSubmissions& request) {
  protocol::StoredSets found;
  std::size_t bytes = 0;
  for (const SetId id : request.ids()) {
    Rows rows = database_.query(select_set, id);
    if (!rows.next()) continue;
    bytes += rows.bytes(1).size();
    if (bytes > reply_bytes && !found.sets().empty()) break;
    protocol::StoredSet& set = *found.add_sets();
    *set.mutable_info() = decode<protocol::SetInfo>(rows.bytes(0));
    *set.mutable_submission() = decode<protocol::Submission>(rows.bytes(1));
  }
  return found;
}

protocol::JobPage Store::list_history(const protocol::ListJobs& request) {
  const bool forwards = request.oldest_first();
  const protocol::RangeSet selected{request.selection()};
  // One set has an index to itself. For several, the bounds spare us decoding most of the others' rows.
  const auto [lowest, highest] = selected.bounds();
  const char* sql = nullptr;
  if (lowest == highest) {
    sql = forwards
              ? "SELECT id, set_id, first, past_last FROM history WHERE set_id = ?1 AND id > ?3 ORDER BY id"
              : "SELECT id, set_id, first, past_last FROM history WHERE set_id = ?1 AND id < ?3 ORDER BY id "
                "DESC";
  } else {
    sql = forwards ? "SELECT id, set_id, first, past_last FROM history WHERE +set_id BETWEEN ?1 AND ?2 AND "
                     "id > ?3 ORDER BY id"
                   : "SELECT id, set_id, first, past_last FROM history WHERE +set_id BETWEEN ?1 AND ?2 AND "
                     "id < ?3 ORDER BY id DESC";
  }

  protocol::JobPage page;
  const std::int64_t from = request.has_cursor() ? column(request.cursor()) : forwards ? 0 : largest;
  for (Rows rows = database_.query(sql, lowest, highest, from); rows.next();) {
    const auto number = [&](int at) { return static_cast<std::uint32_t>(rows.integer(at)); };
    auto parts = selected.overlap({number(1), number(2), number(3)});
    if (parts.empty()) continue;
    if (!forwards) std::ranges::reverse(parts);
    Rows row = database_.query("SELECT stretch FROM history WHERE id = ?", rows.integer(0));
    row.next();
    const auto stretch = decode<Stretch>(row.bytes(0));
    for (const protocol::Range& part : parts) *page.add_stretches() = protocol::clip(stretch, part);
    if (page.stretches_size() >= page_rows) {
      page.set_cursor(rows.integer(0));
      break;
    }
  }
  return page;
}

std::vector<Recalled> Store::recall(const protocol::Selection& selection,
                                    std::span<const protocol::Phase> phases) {
  std::set<SetId> ids;
  for (const protocol::JobRange& range : selection.ranges()) ids.insert(range.set());
  std::vector<Recalled> recalled;
  for (const SetId id : ids) {
    Rows set = database_.query(select_set, id);
    if (!set.next()) continue;
    recalled.push_back({decode_set(set)});
    for (const protocol::Phase phase : phases) {
      for (Rows rows =
               database_.query("SELECT id, stretch FROM history WHERE set_id = ? AND phase = ?", id, phase);
           rows.next();) {
        recalled.back().rows.push_back(
            {static_cast<std::uint64_t>(rows.integer(0)), decode<Stretch>(rows.bytes(1))});
      }
    }
  }
  return recalled;
}

std::vector<Recalled> Store::outcomes(std::span<const SetId> sets) {
  protocol::Selection selection;
  for (const SetId id : sets) selection.add_ranges()->set_set(id);
  return recall(selection, std::array{protocol::FAILED, protocol::CANCELLED});
}

protocol::LogOrder Store::outbox() {
  protocol::LogOrder order;
  for (Rows rows = database_.query("SELECT entry FROM outbox ORDER BY sequence"); rows.next();) {
    *order.add_entries() = decode<protocol::LogEntry>(rows.bytes(0));
  }
  for (Rows rows =
           database_.query("SELECT DISTINCT path, synced_bytes FROM outbox LEFT JOIN logs USING(path)");
       rows.next();) {
    protocol::LogMark& mark = *order.add_doubtful();
    mark.set_path(std::string{rows.bytes(0)});
    mark.set_offset(rows.integer(1));
  }
  return order;
}

}  // namespace roost::store

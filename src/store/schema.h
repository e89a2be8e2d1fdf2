#pragma once

namespace roost::store {

// Each BLOB but the names, keys and paths is a message of the protocol folder. A set's `bytes` are those of
// its submission and its rows of the history. The times of `usage` are in quarters of an hour. A log's
// `writer` is its user, with the submit host in a cluster.
inline constexpr const char* schema = R"sql(
  CREATE TABLE pool(host BLOB NOT NULL, next_set INTEGER NOT NULL, next_run INTEGER NOT NULL,
                    next_log_entry INTEGER NOT NULL, forgetting INTEGER NOT NULL, drains BLOB NOT NULL);
  INSERT INTO pool VALUES(x'', 1, 1, 1, 0, x'');
  CREATE TABLE scheduler(memory BLOB NOT NULL);
  INSERT INTO scheduler VALUES(x'');

  CREATE TABLE submissions(id INTEGER PRIMARY KEY, key BLOB NOT NULL, submission BLOB NOT NULL);
  CREATE TABLE sets(id INTEGER PRIMARY KEY, owner BLOB NOT NULL, jobs INTEGER NOT NULL, bytes INTEGER NOT NULL,
                    finished_at INTEGER NOT NULL, info BLOB NOT NULL);
  CREATE INDEX queued_sets ON sets(id) WHERE finished_at = 0;
  CREATE INDEX finished_sets ON sets(id) WHERE finished_at != 0;
  CREATE INDEX finished_sets_by_owner ON sets(owner) WHERE finished_at != 0;
  CREATE INDEX sets_by_owner_and_end ON sets(owner, finished_at) WHERE finished_at > 0;
  CREATE TABLE histories(owner BLOB PRIMARY KEY, jobs INTEGER NOT NULL, bytes INTEGER NOT NULL) WITHOUT ROWID;
  CREATE TABLE needs(set_id INTEGER, needed INTEGER, PRIMARY KEY(set_id, needed)) WITHOUT ROWID;
  CREATE INDEX needs_by_needed ON needs(needed);
  CREATE TABLE queue(set_id INTEGER, first INTEGER, stretch BLOB NOT NULL, PRIMARY KEY(set_id, first))
    WITHOUT ROWID;
  CREATE TABLE history(id INTEGER PRIMARY KEY, set_id INTEGER NOT NULL, first INTEGER NOT NULL,
                       past_last INTEGER NOT NULL, phase INTEGER NOT NULL, stretch BLOB NOT NULL);
  CREATE INDEX history_by_set ON history(set_id, id, first, past_last, phase);

  CREATE TABLE outbox(sequence INTEGER PRIMARY KEY, writer BLOB NOT NULL, path BLOB NOT NULL,
                      entry BLOB NOT NULL);
  CREATE INDEX outbox_by_log ON outbox(writer, path);
  CREATE TABLE logs(writer BLOB, path BLOB, set_id INTEGER NOT NULL, synced_bytes INTEGER NOT NULL,
                    PRIMARY KEY(writer, path)) WITHOUT ROWID;
  CREATE INDEX logs_by_set ON logs(set_id);
  CREATE TABLE notice_drafts(set_id INTEGER PRIMARY KEY, draft BLOB NOT NULL);

  CREATE TABLE usage(until INTEGER, span INTEGER, user BLOB, sums BLOB NOT NULL, PRIMARY KEY(until, span, user))
    WITHOUT ROWID;
  CREATE TABLE live_traces(run INTEGER PRIMARY KEY, trace BLOB NOT NULL);
  CREATE TABLE traces(id INTEGER PRIMARY KEY, set_id INTEGER NOT NULL, proc INTEGER NOT NULL,
                      trace BLOB NOT NULL);
  CREATE INDEX traces_by_job ON traces(set_id, proc);

  CREATE TABLE members(name BLOB PRIMARY KEY, member BLOB NOT NULL);
  CREATE TABLE invitations(id INTEGER PRIMARY KEY, invitations BLOB NOT NULL);
  CREATE TABLE departure(id INTEGER PRIMARY KEY, destination BLOB NOT NULL);

  CREATE TABLE fleet(id INTEGER PRIMARY KEY, next_allocation INTEGER NOT NULL);
  CREATE TABLE outlets(tag BLOB PRIMARY KEY, outlet BLOB NOT NULL);
  CREATE TABLE allocations(id INTEGER PRIMARY KEY, allocation BLOB NOT NULL);
)sql";

}  // namespace roost::store

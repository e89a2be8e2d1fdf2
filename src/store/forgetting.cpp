// Bounds the history. A set vanishes at once; its rows, which may be a million, go over several commits, and
// meanwhile `pool.forgetting` hides them.
#include <algorithm>
#include <utility>

#include "store/columns.h"
#include "store/store.h"

namespace roost::store {
namespace {

constexpr std::int64_t rows_per_step = 1000;
/// What a set's own rows count for.
constexpr std::int64_t rows_per_set = 10;
/// A job's row takes a few hundred bytes, but a set also keeps its submission, with its environment.
constexpr std::int64_t least_bytes = 32 << 20, bytes_per_job = 2 << 10;
/// More than any pool has, and few enough to be multiplied by that.
constexpr std::uint64_t countless_jobs = std::uint64_t{1} << 48;

constexpr const char* oldest_dispensable_set = R"sql(
  SELECT id FROM sets AS old INDEXED BY sets_by_owner_and_end WHERE owner = ?1 AND finished_at > 0
    AND id != (SELECT id FROM sets WHERE owner = ?1 AND finished_at > 0
               ORDER BY finished_at DESC, id DESC LIMIT 1)
    AND NOT EXISTS (SELECT 1 FROM needs CROSS JOIN sets ON sets.id = needs.set_id
                    WHERE needed = old.id AND sets.finished_at = 0)
  ORDER BY finished_at, id LIMIT 1)sql";

/// The set that goes next if the amounts are over the limit, or else 0. `by_owner` lists them, largest first.
std::int64_t set_in_excess(Database& db, const char* total, const char* by_owner, std::int64_t limit) {
  std::int64_t excess = single_integer(db, total) - limit;
  for (Rows owners = db.query(by_owner); excess > 0 && owners.next();) {
    Rows oldest = db.query(oldest_dispensable_set, owners.bytes(0));
    if (oldest.next()) return oldest.integer(0);
    excess -= owners.integer(1);  // Others do not pay for what one user is spared.
  }
  return 0;
}

std::int64_t next_to_forget(Database& db, std::int64_t most_jobs) {
  if (most_jobs == 0) return 0;
  const std::int64_t id = set_in_excess(db, "SELECT sum(jobs) FROM histories",
                                        "SELECT owner, jobs FROM histories ORDER BY jobs DESC", most_jobs);
  if (id != 0) return id;
  return set_in_excess(db, "SELECT sum(bytes) FROM histories",
                       "SELECT owner, bytes FROM histories ORDER BY bytes DESC",
                       least_bytes + (most_jobs * bytes_per_job));
}

void forget_set(Database& db, std::int64_t id) {
  db.run("UPDATE pool SET forgetting = ?", id);
  db.run(R"sql(UPDATE histories SET jobs = jobs - (SELECT jobs FROM sets WHERE id = ?1),
                                    bytes = bytes - (SELECT bytes FROM sets WHERE id = ?1)
               WHERE owner = (SELECT owner FROM sets WHERE id = ?1))sql",
         id);
  db.run("DELETE FROM sets WHERE id = ?", id);
  db.run("DELETE FROM submissions WHERE id = ?", id);
}

/// Returns how many rows went.
std::int64_t forget_rows(Database& db, std::int64_t id, std::int64_t most) {
  std::int64_t gone = 0;
  for (const char* sql :
       {"DELETE FROM history WHERE id IN (SELECT id FROM history WHERE set_id = ? LIMIT ?)",
        "DELETE FROM traces WHERE id IN (SELECT id FROM traces WHERE set_id = ? LIMIT ?)",
        "DELETE FROM logs WHERE (writer, path) IN (SELECT writer, path FROM logs WHERE set_id = ? LIMIT ?)",
        R"sql(DELETE FROM needs WHERE set_id = ?1
              AND needed IN (SELECT needed FROM needs WHERE set_id = ?1 LIMIT ?2))sql"}) {
    db.run(sql, id, most - gone);
    gone += single_integer(db, "SELECT changes()");
  }
  return gone;
}

}  // namespace

void Store::limit_history(std::uint64_t most_jobs) {
  const std::int64_t most = column(std::min(most_jobs, countless_jobs));
  if (std::exchange(most_history_jobs_, most) == most) return;
  is_forgetting_ |= next_to_forget(database_, most) != 0;
}

bool Store::forget_some() {
  std::int64_t id = single_integer(database_, "SELECT forgetting FROM pool");
  for (std::int64_t left = rows_per_step; left > 0; left -= rows_per_set) {
    if (id == 0) {
      id = next_to_forget(database_, most_history_jobs_);
      if (id == 0) return false;
      forget_set(database_, id);
    }
    left -= forget_rows(database_, std::exchange(id, 0), left);
    if (left > 0) database_.run("UPDATE pool SET forgetting = 0");
  }
  return true;
}

/// A history that stays at its bound uses its free pages again, so those are left alone.
bool Store::has_pages_to_spare() {
  constexpr std::int64_t least_spare_pages = 256;
  const std::int64_t free_pages = single_integer(database_, "PRAGMA freelist_count");
  return free_pages > least_spare_pages && free_pages > single_integer(database_, "PRAGMA page_count") / 8;
}

void Store::give_back_some_pages() try {
  database_.transact([&] { database_.script("PRAGMA incremental_vacuum(256)"); });
  is_shrinking_ = has_pages_to_spare();
  if (!is_shrinking_) database_.script("PRAGMA wal_checkpoint");  // Only this cuts the file.
} catch (const DiskFull&) {
  is_shrinking_ = false;
}

}  // namespace roost::store

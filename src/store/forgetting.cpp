// Bounds the history. A set vanishes at once; its rows, which may be a million, go over several commits, and
// meanwhile `pool.forgetting` hides them.
#include "store/columns.h"
#include "store/store.h"

namespace roost::store {
namespace {

constexpr std::int64_t rows_per_step = 1000;
/// What a set's own rows count for.
constexpr std::int64_t rows_per_set = 10;

constexpr const char* oldest_dispensable_set = R"sql(
  SELECT id FROM sets AS old INDEXED BY sets_by_end WHERE finished_at > 0
    AND id != (SELECT id FROM sets WHERE finished_at > 0 ORDER BY finished_at DESC, id DESC LIMIT 1)
    AND NOT EXISTS (SELECT 1 FROM needs CROSS JOIN sets ON sets.id = needs.set_id
                    WHERE needed = old.id AND sets.finished_at = 0)
  ORDER BY finished_at, id LIMIT 1)sql";

void forget_set(Database& db, std::int64_t id) {
  db.run(
      "UPDATE pool SET forgetting = ?1, finished_jobs = finished_jobs - (SELECT jobs FROM sets WHERE id = "
      "?1)",
      id);
  db.run("DELETE FROM sets WHERE id = ?", id);
  db.run("DELETE FROM submissions WHERE id = ?", id);
}

/// Returns how many rows went.
std::int64_t forget_rows(Database& db, std::int64_t id, std::int64_t most) {
  std::int64_t gone = 0;
  for (const char* sql :
       {"DELETE FROM history WHERE id IN (SELECT id FROM history WHERE set_id = ? LIMIT ?)",
        "DELETE FROM logs WHERE (user, path) IN (SELECT user, path FROM logs WHERE set_id = ? LIMIT ?)",
        "DELETE FROM needs WHERE set_id = ?1 AND needed IN (SELECT needed FROM needs WHERE set_id = ?1 LIMIT "
        "?2)"}) {
    db.run(sql, id, most - gone);
    gone += single_integer(db, "SELECT changes()");
  }
  return gone;
}

}  // namespace

void Store::limit_history(std::uint64_t most_jobs) {
  if (std::exchange(most_history_jobs_, most_jobs) == most_jobs) return;
  is_forgetting_ |= has_too_much_history();
}

bool Store::has_too_much_history() {
  return most_history_jobs_ != 0 &&
         single_integer(database_, "SELECT finished_jobs FROM pool") > column(most_history_jobs_);
}

bool Store::forget_some() {
  std::int64_t id = single_integer(database_, "SELECT forgetting FROM pool");
  for (std::int64_t left = rows_per_step; left > 0; left -= rows_per_set) {
    if (id == 0) {
      id = has_too_much_history() ? single_integer(database_, oldest_dispensable_set) : 0;
      if (id == 0) return false;
      forget_set(database_, id);
    }
    left -= forget_rows(database_, std::exchange(id, 0), left);
    if (left > 0) database_.run("UPDATE pool SET forgetting = 0");
  }
  return true;
}

}  // namespace roost::store

// Events on their way to users' logs, and notices on theirs to the users.
#include <set>

#include "store/columns.h"
#include "store/store.h"

namespace roost::store {

void Store::write_outbox(const Changes& changes) {
  Database& db = database_;
  for (const protocol::LogEntry& entry : changes.log_entries) {
    db.run("INSERT INTO outbox VALUES(?, ?, ?, ?)", column(entry.sequence()), entry.user(), entry.path(),
           entry.SerializeAsString());
    if (!entry.notice().empty()) continue;
    // A log's row lasts as long as the newest set that writes to it. Without one, all of the log is doubtful.
    const SetId set = entry.events().empty() ? 0 : entry.events().rbegin()->set();
    db.run(R"sql(INSERT INTO logs VALUES(?1, ?2, ?3, 0)
                 ON CONFLICT(writer, path) DO UPDATE SET set_id = ?3 WHERE set_id < ?3)sql",
           entry.user(), entry.path(), set);
  }
  for (const protocol::LogMark& mark : changes.log_marks) {
    db.run("DELETE FROM outbox WHERE writer = ? AND path = ? AND sequence <= ?", mark.user(), mark.path(),
           column(mark.sequence()));
    db.run("UPDATE logs SET synced_bytes = ? WHERE writer = ? AND path = ?", column(mark.offset()),
           mark.user(), mark.path());
  }
  for (const auto& [set, draft] : changes.notice_drafts) {
    draft.empty() ? db.run("DELETE FROM notice_drafts WHERE set_id = ?", set)
                  : db.run("INSERT OR REPLACE INTO notice_drafts VALUES(?, ?)", set, draft);
  }
}

std::vector<std::string> Store::outbox_users() {
  std::vector<std::string> users;
  for (Rows rows = database_.query("SELECT DISTINCT writer FROM outbox"); rows.next();)
    users.emplace_back(rows.bytes(0));
  return users;
}

OutboxPage Store::outbox(const std::string& user, std::uint64_t after, std::size_t enough_bytes) {
  OutboxPage page;
  std::set<std::string> paths;
  std::size_t bytes = 0;
  for (Rows rows = database_.query(
           "SELECT entry, synced_bytes FROM outbox NOT INDEXED LEFT JOIN logs USING(writer, path) "
           "WHERE writer = ? AND sequence > ? ORDER BY sequence",
           user, column(after));
       rows.next();) {
    page.is_last = bytes < enough_bytes;
    if (!page.is_last) break;
    bytes += rows.bytes(0).size();
    const protocol::LogEntry& entry = *page.order.add_entries() = decode<protocol::LogEntry>(rows.bytes(0));
    if (!paths.insert(entry.path()).second) continue;
    protocol::LogMark& mark = *page.order.add_doubtful();
    mark.set_path(entry.path());
    mark.set_offset(rows.integer(1));
  }
  return page;
}

}  // namespace roost::store

#include "daemon/log_links.h"

#include <algorithm>
#include <set>

namespace roost::daemon {
namespace {

/// What a worker has not written by then stays in the outbox, for the next daemon.
constexpr Duration patience_at_the_end = std::chrono::seconds{3};

}  // namespace

LogWriter LogWriter::parse(const std::string& writer) {
  const std::size_t slash = writer.find('/');
  if (slash == std::string::npos) return {.user = writer};
  return {.node = writer.substr(0, slash), .user = writer.substr(slash + 1)};
}

LogLinks::LogLinks(LogLink::Surroundings surroundings, bool is_shared,
                   std::span<const std::string> users_with_leftovers)
    : surroundings_{std::move(surroundings)},
      is_shared_{is_shared},
      blank_{surroundings_, "", false},
      patience_{surroundings_.loop, [this] {
                  for (auto& [user, link] : links_) link.abandon();
                  surroundings_.on_news();
                }} {
  for (const std::string& writer : users_with_leftovers) link_for(writer, true);
}

const LogLink& LogLinks::of(const controller::Asker& asker) const {
  const auto found = links_.find(controller::log_writer(asker.node, is_shared_ ? asker.name : ""));
  return found == links_.end() ? blank_ : found->second;
}

LogLink& LogLinks::link_for(const std::string& writer, bool has_leftovers) {
  const auto [found, is_new] = links_.try_emplace(writer, surroundings_, writer, has_leftovers);
  if (is_new) by_user_[LogWriter::parse(writer).user].push_back(&found->second);
  return found->second;
}

std::span<const LogLink* const> LogLinks::links_of(const std::string& user) const {
  const auto found = by_user_.find(is_shared_ ? user : "");
  if (found == by_user_.end()) return {};
  return found->second;
}

std::uint64_t LogLinks::last_entry(const std::string& user) const {
  std::uint64_t last = 0;
  for (const LogLink* link : links_of(user)) last = std::max(last, link->last_entry());
  return last;
}

std::optional<Time> LogLinks::pending_since(const std::string& user, std::uint64_t entry) const {
  std::optional<Time> newest;
  for (const LogLink* link : links_of(user)) {
    const auto since = link->pending_since(std::min(entry, link->last_entry()));
    if (since > newest && link->is_in_reach()) newest = since;
  }
  return newest;
}

bool LogLinks::want_pages() const {
  return std::ranges::any_of(links_, [](const auto& entry) { return entry.second.wants_page(false); });
}

bool LogLinks::have_marks() const {
  return std::ranges::any_of(links_, [](const auto& entry) { return !entry.second.marks().empty(); });
}

void LogLinks::prepare(Batch& batch, bool may_write) {
  store::Changes& changes = batch.effects.changes;
  std::set<const LogLink*> with_entries;
  for (protocol::LogEntry& entry : changes.log_entries) {
    if (!is_shared_) entry.set_user(controller::log_writer(LogWriter::parse(entry.user()).node, ""));
    with_entries.insert(&link_for(entry.user()));
  }
  for (const auto& [user, link] : links_) {
    if (link.wants_page(with_entries.contains(&link))) batch.pages.push_back({user, link.last_sent()});
    if (!may_write) continue;
    for (const auto& [path, mark] : link.marks()) changes.log_marks.push_back(mark);
  }
}

void LogLinks::take(Batch& batch, Time now) {
  store::Changes& changes = batch.effects.changes;
  for (const protocol::LogMark& mark : changes.log_marks) link_for(mark.user()).forget_mark(mark);
  std::map<std::string, protocol::LogOrder> orders;
  for (protocol::LogEntry& entry : changes.log_entries) orders[entry.user()].add_entries()->Swap(&entry);
  for (const auto& [user, order] : orders) link_for(user).take_entries(order, now);
  for (auto& [user, after, page] : batch.pages) link_for(user).take_page(after, std::move(page), now);
  if (batch.effects.answers.empty()) return;
  for (auto& [user, link] : links_) link.hurry();
}

void LogLinks::try_again() {
  for (auto& [user, link] : links_) link.try_again();
}

void LogLinks::try_again_on(const std::string& node) {
  const std::string prefix = controller::log_writer(node, "");
  for (auto each = links_.lower_bound(prefix); each != links_.end() && each->first.starts_with(prefix);
       ++each) {
    each->second.try_again();
    surroundings_.on_news();
  }
}

bool LogLinks::wind_up() {
  if (!std::exchange(is_winding_up_, true)) patience_.set(current_time() + patience_at_the_end);
  bool have_left = true;
  for (auto& [user, link] : links_) have_left &= link.wind_up();
  return have_left;
}

}  // namespace roost::daemon

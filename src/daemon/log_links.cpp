#include "daemon/log_links.h"

#include <algorithm>
#include <set>

namespace roost::daemon {
namespace {

/// What a worker has not written by then stays in the outbox, for the next daemon.
constexpr Duration patience_at_the_end = std::chrono::seconds{3};

}  // namespace

LogLinks::LogLinks(LogLink::Surroundings surroundings, bool is_shared,
                   std::span<const std::string> users_with_leftovers)
    : surroundings_{std::move(surroundings)},
      is_shared_{is_shared},
      blank_{surroundings_, "", false},
      patience_{surroundings_.loop, [this] {
                  for (auto& [user, link] : links_) link.abandon();
                  surroundings_.on_news();
                }} {
  for (const std::string& user : users_with_leftovers) links_.try_emplace(user, surroundings_, user, true);
}

const LogLink& LogLinks::of(const std::string& user) const {
  const auto found = links_.find(is_shared_ ? user : "");
  return found == links_.end() ? blank_ : found->second;
}

LogLink& LogLinks::link_for(const std::string& user) {
  return links_.try_emplace(user, surroundings_, user, false).first->second;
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
    if (!is_shared_) entry.clear_user();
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

bool LogLinks::wind_up() {
  if (!std::exchange(is_winding_up_, true)) patience_.set(current_time() + patience_at_the_end);
  bool have_left = true;
  for (auto& [user, link] : links_) have_left &= link.wind_up();
  return have_left;
}

}  // namespace roost::daemon

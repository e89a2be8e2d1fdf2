#include "daemon/batch.h"

#include <algorithm>
#include <set>

#include <fmt/core.h>

#include "controller/privacy.h"
#include "model/troubles.h"

namespace roost::daemon {
namespace {

constexpr std::size_t page_bytes = std::size_t{1} << 20;

protocol::StoredSets submissions_for(const controller::Asker& asker, store::Store& store,
                                     const protocol::GetSubmissions& request) {
  protocol::StoredSets found = store.get_submissions(request);
  controller::hide_environments(found, asker);
  return found;
}

/// For stretches or ranges.
protocol::Sets sets_of(store::Store& store, const auto& jobs) {
  std::set<SetId> ids;
  for (const auto& some : jobs) ids.insert(some.set());
  protocol::ListSets listed;
  listed.mutable_ids()->Add(ids.begin(), ids.end());
  return store.list_sets(listed);
}

protocol::JobPage history_for(const controller::Asker& asker, store::Store& store,
                              const protocol::ListJobs& request) {
  protocol::JobPage page = store.list_history(request);
  if (asker.is_administrator || page.stretches().empty()) return page;
  const protocol::Sets sets = sets_of(store, page.stretches());
  std::set<SetId> own;
  for (const protocol::SetInfo& set : sets.sets()) {
    if (asker.speaks_for(set.owner())) own.insert(set.id());
  }
  for (protocol::Stretch& jobs : *page.mutable_stretches()) {
    if (!own.contains(jobs.set())) controller::hide_environment(*jobs.mutable_record());
  }
  return page;
}

/// One set of another user's has the retry refused, so then no history is read.
std::vector<store::Recalled> recall_for(const controller::Asker& asker, store::Store& store,
                                        const protocol::Act& retry) {
  if (retry.selection().ranges().empty()) return {};
  const protocol::Sets sets = sets_of(store, retry.selection().ranges());
  for (const protocol::SetInfo& set : sets.sets()) {
    if (asker.speaks_for(set.owner())) continue;
    protocol::Selection foreign;
    foreign.add_ranges()->set_set(set.id());
    return store.recall(foreign, {});
  }
  return store.recall(retry);
}

void look_up(store::Store& store, const controller::Lookup& lookup, Batch& batch) {
  const protocol::Request& request = lookup.request;
  protocol::Reply reply;
  try {
    if (request.has_act())
      return batch.recalls.push_back({lookup, recall_for(lookup.asker, store, request.act())});
    if (request.has_list_sets()) *reply.mutable_sets() = store.list_sets(request.list_sets());
    if (request.has_get_submissions())
      *reply.mutable_stored_sets() = submissions_for(lookup.asker, store, request.get_submissions());
    if (request.has_list_runs()) *reply.mutable_runs() = store.list_runs(request.list_runs());
    if (request.has_get_usage())
      *reply.mutable_usage() = store.sum_usage(request.get_usage(), lookup.live_charges);
    if (request.has_get_traces()) *reply.mutable_traces() = store.list_traces(request.get_traces());
    if (lookup.live_trace) *reply.mutable_traces()->add_traces() = *lookup.live_trace;
    if (request.has_list_jobs())
      *reply.mutable_jobs() = history_for(lookup.asker, store, request.list_jobs());
  } catch (const std::exception& error) {
    reply.set_error(error.what());
  }
  batch.effects.answers.push_back({lookup.caller, std::move(reply)});
}

/// SQLite sees damage to the shape of its pages, and not to a number within a row.
store::Recovered recover_whole(store::Store& store) {
  store::Recovered pool = store.recover();
  std::vector<SetId> with_jobs;
  for (const protocol::Stretch& jobs : pool.queue) {
    if (with_jobs.empty() || with_jobs.back() != jobs.set()) with_jobs.push_back(jobs.set());
  }
  if (!std::ranges::equal(with_jobs, pool.sets, {}, {}, [](const store::Set& set) { return set.info.id(); }))
    throw store::Damaged{"the store is damaged: its sets and its jobs do not agree"};
  return pool;
}

Stock stock_of(store::Store& store, std::string trouble) {
  if (auto departure = store.departure())
    return {.recovered = recover_whole(store),
            .trouble = moved_to(departure->address()),
            .departure = std::move(departure)};
  return {recover_whole(store), std::move(trouble), store.has_ballast()};
}

/// Why the store cannot be written, or else nothing. If it can, it is this host's from now on.
std::string claim(store::Store& store, const std::string& host) try {
  store.check_room();
  store.move_to(host);
  return {};
} catch (const store::DiskFull& full) {
  return full.what();
}

void look_for_room(store::Store& store, const std::string& host, Batch& batch) {
  const bool had_ballast = store.has_ballast();
  std::string trouble = claim(store, host);
  if (trouble.empty() || store.has_ballast() != had_ballast)
    batch.stock = stock_of(store, std::move(trouble));
}

void write(store::Store& store, const std::string& host, Batch& batch) try {
  if (batch.may_write) {
    store.limit_history(batch.most_history_jobs);
    store.commit(batch.effects.changes);
    batch.tidies = store.is_forgetting();
  } else if (batch.effects.changes.size() != 0) {
    store.commit_on_full_disk(batch.effects.changes);
  } else if (batch.looks_for_room) {
    look_for_room(store, host, batch);
  }
} catch (const store::DiskFull& full) {
  batch.stock = stock_of(store, full.what());
}

/// The copy comes first, so that no pool stops without one.
void back_up(store::Store& store, Batch::Backup& backup) try {
  store.back_up(backup.path, backup.enclosures);
  if (backup.departure) store.depart(*backup.departure);
} catch (const std::exception& error) {
  backup.failure = error.what();
}

}  // namespace

std::string moved_to(const std::string& address) { return fmt::format("{} to {}", pool_has_moved, address); }

Stock take_stock(store::Store& store, const std::string& host) {
  return stock_of(store, store.departure() ? "" : claim(store, host));
}

bool needs_store(const Batch& batch) {
  return batch.effects.changes.size() != 0 || !batch.effects.lookups.empty() ||
         !batch.effects.outcomes_wanted.empty() || !batch.pages.empty() || batch.tidies ||
         batch.looks_for_room || batch.backup;
}

void write_and_read(store::Store& store, const std::string& host, Batch& batch) try {
  if (batch.backup) {
    back_up(store, *batch.backup);
    if (store.departure()) batch.stock = stock_of(store, {});
    return;
  }
  write(store, host, batch);
  if (batch.stock) return;
  for (auto& [user, after, page] : batch.pages) page = store.outbox(user, after, page_bytes);
  batch.outcomes = store.outcomes(batch.effects.outcomes_wanted);
  for (const controller::Lookup& lookup : batch.effects.lookups) look_up(store, lookup, batch);
} catch (const std::exception&) {
  batch.failure = std::current_exception();
}

}  // namespace roost::daemon

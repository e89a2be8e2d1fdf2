#include "store/store.h"

#include <filesystem>

#include <gmock/gmock.h>

#include "os/file.h"
#include "protocol/pages.h"
#include "store/columns.h"
#include "temporary_folder.h"

namespace roost::store {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;

protocol::Stretch stretch(SetId set, std::uint32_t first, std::uint32_t count) {
  protocol::Stretch jobs;
  jobs.set_set(set);
  jobs.set_first(first);
  jobs.set_count(count);
  return jobs;
}

Changes new_set(SetId id) {
  Changes changes{.counters = Counters{.next_set = id + 1}};
  changes.submissions.push_back({{"key", id}, std::make_shared<protocol::Submission>()});
  changes.sets.emplace_back().set_id(id);
  changes.queued.push_back(stretch(id, 0, 10));
  return changes;
}

struct Storing : testing::Test {
  TemporaryFolder folder;
  std::string path = folder / "queue.db";
};

TEST_F(Storing, WhatWasCommittedIsThereAfterReopening) {
  Store{path}.commit(new_set(1));
  const Recovered recovered = Store{path}.recover();
  EXPECT_EQ(recovered.counters.next_set, 2);
  EXPECT_EQ(recovered.sets.size(), 1);
  EXPECT_EQ(recovered.queue.at(0).count(), 10);
  EXPECT_EQ(recovered.keys.at(0).key, "key");
}

TEST_F(Storing, ACommitThatFailsLeavesNoPartOfItself) {
  Store{path}.commit(new_set(1));
  Changes clash = new_set(2);
  clash.submissions.push_back(new_set(1).submissions.front());
  Store store{path};
  EXPECT_THROW(store.commit(clash), std::runtime_error);
  EXPECT_EQ(store.recover().counters.next_set, 2);
  store.commit(new_set(2));
  EXPECT_EQ(store.recover().counters.next_set, 3);
}

TEST_F(Storing, ALaterFormatIsRefusedUntouched) {
  Store{path}.commit(new_set(1));
  EXPECT_EQ(os::read_file(path).at(63), format_version);  // The last byte of SQLite's user_version.
  Database{path}.script("PRAGMA user_version = 99");
  const std::string before = os::read_file(path);
  EXPECT_THAT([&] { Store{path}; }, ThrowsMessage<std::runtime_error>(HasSubstr("format 99")));
  EXPECT_EQ(os::read_file(path), before);
}

TEST_F(Storing, AnotherProgramsDatabaseIsRefused) {
  Database{path}.script("CREATE TABLE notes(text)");
  EXPECT_THAT([&] { Store{path}; }, ThrowsMessage<std::runtime_error>(HasSubstr("not a store of roost's")));
}

TEST_F(Storing, ARetryReadsOnlyTheRowsThatItMayWant) {
  Store store{path};
  Changes changes = new_set(1);
  for (std::uint32_t proc = 0; proc < 10; ++proc) {
    changes.finished.push_back(stretch(1, proc, 1));
    changes.finished.back().mutable_record()->set_phase(proc % 2 == 0 ? protocol::FAILED
                                                                      : protocol::SUCCEEDED);
  }
  store.commit(changes);
  protocol::Act retry;
  retry.set_verb(protocol::Act::RETRY);
  protocol::JobRange& range = *retry.mutable_selection()->add_ranges();
  range.set_set(1);
  EXPECT_EQ(store.recall(retry).at(0).rows.size(), 5);
  range.set_first(4);
  range.set_count(2);
  EXPECT_EQ(store.recall(retry).at(0).rows.size(), 1);
  retry.add_only_phases(protocol::SUCCEEDED);
  EXPECT_EQ(store.recall(retry).at(0).rows.at(0).stretch.first(), 5);
}

TEST_F(Storing, TheHistoryComesInPagesWithNoJobMissedOrDoubled) {
  Store store{path};
  Changes changes;
  for (std::uint32_t proc = 0; proc < 4500; ++proc) changes.finished.push_back(stretch(1, proc, 1));
  store.commit(changes);

  protocol::ListJobs request;
  std::uint32_t expected = 4500;
  do {
    const protocol::JobPage page = store.list_history(request);
    for (const protocol::Stretch& jobs : page.stretches()) ASSERT_EQ(jobs.first(), --expected);
    page.has_cursor() ? request.set_cursor(page.cursor()) : request.clear_cursor();
  } while (request.has_cursor());
  EXPECT_EQ(expected, 0);
}

TEST_F(Storing, APageOfTheHistoryEndsEvenIfItHasFoundNothing) {
  Store store{path};
  Changes changes{.finished = {stretch(1, 0, 1), stretch(3, 0, 1)}};
  for (std::uint32_t proc = 0; proc < 25'000; ++proc) changes.finished.push_back(stretch(2, proc, 1));
  store.commit(changes);

  protocol::ListJobs request;
  for (const SetId id : {1, 3}) request.mutable_selection()->add_ranges()->set_set(id);
  const protocol::JobPage first = store.list_history(request);
  ASSERT_TRUE(first.stretches().empty() && first.has_cursor());
  request.set_cursor(first.cursor());
  EXPECT_EQ(store.list_history(request).stretches_size(), 2);
}

TEST_F(Storing, SetsComeInPagesToo) {
  Store store{path};
  Changes changes;
  protocol::ListSets finished, named;
  for (SetId id = 1; id <= protocol::sets_per_page + 2; ++id) {
    changes.sets.emplace_back().set_id(id);
    changes.sets.back().set_finished_at(1);
    named.add_ids(id);
  }
  store.commit(changes);
  EXPECT_THROW(store.list_sets(named), std::length_error);
  finished.set_finished(true);
  finished.add_ids(store.list_sets(finished).sets(0).id());
  EXPECT_EQ(finished.ids(0), 3);
  EXPECT_EQ(store.list_sets(finished).sets_size(), 2);
}

protocol::LogEntry entry(const std::string& user, std::uint64_t sequence, SetId set = 1) {
  protocol::LogEntry made;
  made.set_user(user);
  made.set_sequence(sequence);
  made.set_path("/log");
  made.add_events()->set_set(set);
  return made;
}

protocol::LogMark mark(const std::string& user, std::uint64_t sequence, std::uint64_t offset) {
  protocol::LogMark made;
  made.set_user(user);
  made.set_path("/log");
  made.set_sequence(sequence);
  made.set_offset(offset);
  return made;
}

TEST_F(Storing, AMarkDropsItsUsersEntriesAndSaysWhereDoubtBegins) {
  Store store{path};
  store.commit({.log_entries = {entry("bob", 1), entry("ann", 2), entry("ann", 3)},
                .log_marks = {mark("ann", 2, 77)}});
  EXPECT_THAT(store.outbox_users(), ElementsAre("ann", "bob"));

  const protocol::LogOrder anns = store.outbox("ann", 0, SIZE_MAX).order,
                           bobs = store.outbox("bob", 0, SIZE_MAX).order;
  ASSERT_EQ(anns.entries_size(), 1);
  EXPECT_EQ(anns.entries(0).sequence(), 3);
  EXPECT_EQ(anns.doubtful(0).offset(), 77);
  EXPECT_EQ(bobs.entries_size(), 1);
  EXPECT_EQ(bobs.doubtful(0).offset(), 0);
}

TEST_F(Storing, TheOutboxComesInPages) {
  Store store{path};
  store.commit({.log_entries = {entry("ann", 1), entry("ann", 2)}});
  for (const std::uint64_t after : {0, 1}) {
    const OutboxPage page = store.outbox("ann", after, 1);
    ASSERT_EQ(page.order.entries_size(), 1);
    EXPECT_EQ(page.order.entries(0).sequence(), after + 1);
    EXPECT_EQ(page.is_last, after == 1);
  }
}

TEST_F(Storing, ARenamedHostKeepsItsRunsAndItsDrain) {
  Changes changes = new_set(1);
  changes.queued[0].mutable_record()->set_phase(protocol::RUNNING);
  changes.queued[0].mutable_record()->mutable_run()->set_node("old");
  changes.drains.emplace().add_drains()->set_node("old");
  Store{path}.move_to("old");
  Store{path}.commit(changes);
  Store{path}.move_to("new");

  const Recovered recovered = Store{path}.recover();
  EXPECT_EQ(Store{path}.host(), "new");
  EXPECT_EQ(recovered.queue.at(0).record().run().node(), "new");
  EXPECT_EQ(recovered.drains.drains(0).node(), "new");
}

struct Forgetting : Storing {
  /// Each job has a row of its own.
  void finish(SetId id, std::uint32_t jobs, const std::string& owner = "ann", std::size_t mib = 0) {
    Changes changes = new_set(id);
    auto submission = std::make_shared<protocol::Submission>();
    submission->add_environment(std::string(mib << 20, 'x'));
    changes.submissions[0].submission = std::move(submission);
    changes.queued.clear();
    changes.sets[0].set_owner(owner);
    changes.sets[0].set_job_count(jobs);
    changes.sets[0].set_finished_at(++clock);
    for (std::uint32_t proc = 0; proc < jobs; ++proc) changes.finished.push_back(stretch(id, proc, 1));
    changes.log_entries.push_back(entry(owner, id, id));
    changes.log_marks.push_back(mark(owner, id, 1));
    changes.log_entries[0].set_path(std::to_string(id));
    changes.log_marks[0].set_path(std::to_string(id));
    store->commit(changes);
  }

  std::vector<SetId> remembered(const std::string& owner = "") {
    protocol::ListSets request;
    request.set_finished(true);
    request.set_owner(owner);
    const protocol::Sets found = store->list_sets(request);
    std::vector<SetId> ids;
    ids.reserve(found.sets_size());
    for (const protocol::SetInfo& set : found.sets()) ids.push_back(set.id());
    return ids;
  }

  /// Closes the store.
  std::int64_t count(const char* sql) {
    store.reset();
    Database database{path};
    return single_integer(database, sql);
  }

  std::optional<Store> store{std::in_place, path};
  std::int64_t clock = 0;
};

TEST_F(Forgetting, SetsGoInTheOrderOfTheirEndsButTheLatestStays) {
  store->limit_history(5);
  for (const SetId id : {2, 1, 3}) finish(id, 2);
  EXPECT_THAT(remembered(), ElementsAre(1, 3));
  finish(4, 9);
  EXPECT_THAT(remembered(), ElementsAre(4));
  EXPECT_EQ(store->recover().counters.next_set, 5);
  EXPECT_EQ(count("SELECT count(*) FROM logs"), 1);
  EXPECT_EQ(count("SELECT count(*) FROM submissions"), 1);
}

TEST_F(Forgetting, WhoeverHasMostLosesMostAndNobodyPaysForAnothersFlood) {
  store->limit_history(10);
  for (const SetId id : {1, 2}) finish(id, 1, "ann");
  for (const SetId id : {3, 4, 5}) finish(id, 3, "bob");
  EXPECT_THAT(remembered(), ElementsAre(1, 2, 4, 5));
  finish(6, 100, "bob");
  finish(7, 1, "ann");
  EXPECT_THAT(remembered("ann"), ElementsAre(1, 2, 7));
  EXPECT_THAT(remembered("bob"), ElementsAre(6));
  finish(8, 9, "ann");
  EXPECT_THAT(remembered("ann"), ElementsAre(7, 8));
}

TEST_F(Forgetting, BytesAreBoundedTooAndTheDiskGetsThemBack) {
  store->limit_history(100);
  for (const SetId id : {1, 2}) finish(id, 10, "ann");
  for (const SetId id : {3, 4, 5}) finish(id, 1, "bob", 12);
  EXPECT_THAT(remembered(), ElementsAre(1, 2, 4, 5));

  finish(6, 99, "bob");
  while (store->is_forgetting()) store->commit({});
  EXPECT_THAT(remembered(), ElementsAre(1, 2, 6));
  EXPECT_LT(std::filesystem::file_size(path), 2 << 20);
  EXPECT_EQ(
      count("SELECT sum(bytes) FROM histories"),
      count("SELECT sum(length(stretch)) + (SELECT sum(length(submission)) FROM submissions) FROM history"));
}

TEST_F(Forgetting, ASetStaysWhileOneInTheQueueNeedsIt) {
  store->limit_history(1);
  finish(1, 1);
  Changes dependent = new_set(2);
  dependent.sets[0].set_owner("ann");
  dependent.needs = {{2, 1}};
  store->commit(dependent);
  finish(3, 1);
  finish(4, 1);
  EXPECT_THAT(remembered(), ElementsAre(1, 4));

  dependent.sets[0].set_job_count(1);
  dependent.sets[0].set_finished_at(++clock);
  store->commit({.sets = dependent.sets});
  EXPECT_THAT(remembered(), ElementsAre(2));
}

TEST_F(Forgetting, ARetriedSetNoLongerCountsAsFinished) {
  store->limit_history(4);
  finish(1, 1);
  finish(2, 3);
  Changes retry{.sets = new_set(2).sets};
  retry.sets[0].set_job_count(3);
  store->commit(retry);
  finish(3, 3);
  EXPECT_THAT(remembered(), ElementsAre(1, 3));
}

TEST_F(Forgetting, ALargeSetVanishesAtOnceAndItsRowsGoInStepsThatSurviveARestart) {
  finish(1, 3500);
  finish(2, 1);
  store->limit_history(10);
  store->commit({});
  store.emplace(path);
  ASSERT_TRUE(store->is_forgetting());
  EXPECT_THAT(remembered(), ElementsAre(2));
  EXPECT_EQ(store->list_history({}).stretches_size(), 1);
  while (store->is_forgetting()) store->commit({});
  EXPECT_EQ(count("SELECT count(*) FROM history"), 1);
}

TEST_F(Forgetting, TheFileStopsGrowing) {
  const auto pages_after = [&](SetId first, SetId end) {
    store.emplace(path).limit_history(1000);
    for (SetId id = first; id < end; ++id) finish(id, 200);
    return count("PRAGMA page_count");
  };
  const std::int64_t settled = pages_after(1, 20);
  EXPECT_LE(pages_after(20, 80), settled + settled / 4);
}

}  // namespace
}  // namespace roost::store

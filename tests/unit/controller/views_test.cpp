// What live views ask of the controller, and that it stays cheap.
#include <gmock/gmock.h>

#include "controller/simulated_pool.h"

namespace roost::controller {
namespace {

using namespace std::chrono_literals;
using protocol::Act;
using protocol::ListQueue;
using testing::ElementsAre;
using testing::IsEmpty;

struct Views : testing::Test {
  protocol::QueuePage page() {
    protocol::Request request;
    *request.mutable_list_queue() = query;
    if (query.limit() == 0) request.mutable_list_queue()->set_limit(100);
    return pool.call(request).queue();
  }
  std::vector<SetId> listed() {
    std::vector<SetId> ids;
    const protocol::QueuePage found = page();
    for (const auto& set : found.sets()) ids.push_back(set.info().id());
    return ids;
  }

  /// "ada: 2 sets, 1 kept back, 4 running, 2 waiting"
  std::vector<std::string> tallies() {
    protocol::Request request;
    request.set_glance(true);
    const protocol::Reply reply = pool.call(request);
    std::vector<std::string> lines;
    for (const protocol::Tally& user : reply.glance().users()) {
      lines.push_back(fmt::format("{}: {} sets, {} kept back, {} running, {} waiting", user.owner(),
                                  user.sets(), user.sets_kept_back(), user.counts().running(),
                                  user.counts().waiting()));
    }
    return lines;
  }

  /// In minutes from now.
  std::vector<std::int64_t> starts(const std::vector<JobId>& jobs, bool in_full = false) {
    protocol::Request request;
    request.mutable_explain()->set_with_starts(true);
    request.mutable_explain()->set_in_full(in_full);
    for (const JobId job : jobs) {
      protocol::JobRange& range = *request.mutable_explain()->mutable_selection()->add_ranges();
      range.set_set(job.set);
      range.set_first(job.proc);
    }
    const protocol::Reply reply = pool.call(request);
    std::vector<std::int64_t> minutes;
    for (const protocol::Explanation& why : reply.explanations().jobs())
      minutes.push_back(why.expected_start() == 0 ? -1
                                                  : (from_millis(why.expected_start()) - pool.now) / 1min);
    return minutes;
  }

  JobId hour_long(std::uint32_t count) {
    return {pool.submit(count, {{"request_cpus", "4"}, {"allowed_job_duration", "3600"}}), 0};
  }

  SimulatedPool pool;
  ListQueue query;
};

TEST_F(Views, TalliesFollowJobsThroughHoldsRetriesAndRestarts) {
  pool.submit(6);
  pool.user = "ben";
  const SetId bens = pool.submit(1, {{"universe", "local"}});
  const std::string adas = "ada: 1 sets, 1 kept back, 4 running, 2 waiting";
  EXPECT_THAT(tallies(), ElementsAre(adas, "ben: 1 sets, 0 kept back, 1 running, 0 waiting"));
  pool.exit({bens, 0}, 1);
  EXPECT_THAT(tallies(), ElementsAre(adas));
  pool.act(Act::RETRY, {bens});
  pool.act(Act::HOLD, {bens});
  const auto held = ElementsAre(adas, "ben: 1 sets, 1 kept back, 0 running, 0 waiting");
  EXPECT_THAT(tallies(), held);
  pool.crash();
  EXPECT_THAT(tallies(), held);
}

TEST_F(Views, APageIsFilteredSortedAndCounted) {
  pool.submit(4, {{"batch_name", "Runs"}});
  pool.submit(2, {{"batch_name", "waits"}});
  pool.user = "ben";
  pool.submit(9, {{"batch_name", "also waits"}});
  pool.act(Act::HOLD, {3, 5});
  EXPECT_THAT(listed(), ElementsAre(1, 2, 3));
  EXPECT_EQ(page().sets(2).example().first(), 5);

  query.set_state(ListQueue::KEPT_BACK);
  query.set_limit(1);
  query.set_is_descending(true);
  EXPECT_THAT(listed(), ElementsAre(3));
  query.set_offset(1);
  EXPECT_THAT(listed(), ElementsAre(2));
  EXPECT_EQ(page().total(), 2);
  query.set_offset(~0U);
  EXPECT_THAT(listed(), IsEmpty());

  query.Clear();
  query.set_order(ListQueue::BY_WAITING);
  query.set_is_descending(true);
  EXPECT_THAT(listed(), ElementsAre(3, 2, 1));
  query.set_text("WAIT");
  query.set_owner("ada");
  EXPECT_THAT(listed(), ElementsAre(2));
}

TEST_F(Views, AFirstPageLooksNoFurtherThanItself) {
  for (int set = 0; set < 200; ++set) pool.submit(1, {{"hold", "true"}});
  query.set_state(ListQueue::KEPT_BACK);
  query.set_limit(5);
  EXPECT_EQ(page().total(), 200);
  EXPECT_LE(page().steps(), 10);
}

TEST_F(Views, OneForecastGivesEachSetTheStartThatItsOwnWould) {
  const std::vector jobs{JobId{hour_long(3).set, 1}, hour_long(2), hour_long(100'000), hour_long(1)};
  EXPECT_THAT(starts(jobs), ElementsAre(60, 180, 300, testing::Gt(6'000'000 * 0.99)));
  EXPECT_EQ(starts(jobs), starts(jobs, true));

  // That one was costly, so it stands for a while.
  pool.act(Act::CANCEL, {jobs[1].set});
  EXPECT_THAT(starts({jobs[2]}), ElementsAre(300));
  pool.pass(1min);
  EXPECT_THAT(starts({jobs[2]}), ElementsAre(179));
}

}  // namespace
}  // namespace roost::controller

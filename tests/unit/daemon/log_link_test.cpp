#include "daemon/log_link.h"

#include <sys/socket.h>

#include <array>
#include <thread>

#include <gmock/gmock.h>

#include "os/socket.h"

namespace roost::daemon {
namespace {

using namespace std::chrono_literals;

protocol::LogOrder entries(std::uint64_t first, std::uint64_t last) {
  protocol::LogOrder order;
  for (std::uint64_t sequence = first; sequence <= last; ++sequence) {
    order.add_entries()->set_sequence(sequence);
    order.mutable_entries()->rbegin()->set_path(std::string(1000, 'x'));
  }
  return order;
}

protocol::LogReport synced(std::uint64_t sequence, const std::string& path = "/log") {
  protocol::LogReport report;
  report.add_handled(sequence);
  protocol::LogMark& mark = *report.add_synced();
  mark.set_user("bob");
  mark.set_path(path);
  mark.set_sequence(sequence);
  return report;
}

/// Plays ann's worker, and the store.
struct Linking : testing::Test {
  void start() {
    link.take_entries(entries(1, 1), current_time());
    ASSERT_TRUE(link.wants_page(false));
    link.take_page(0, {entries(1, 1)}, current_time());
  }
  void say(const protocol::LogReport& report) {
    ASSERT_TRUE(os::send_frame(worker.fd(), report.SerializeAsString()));
  }
  void run_until(const std::function<bool()>& condition) {
    is_done = condition;
    loop.run();
  }
  bool has_dropped_the_worker() const { return link.last_sent() == 0; }

  Loop loop;
  os::File worker;
  std::function<bool()> is_done = [] { return false; };
  LogLink::Surroundings surroundings{loop,
                                     [this](const std::string&) {
                                       auto [ours, theirs] = os::socket_pair(SOCK_STREAM);
                                       worker = std::move(theirs);
                                       return std::move(ours);
                                     },
                                     [this] {
                                       if (is_done()) loop.stop();
                                     }};
  LogLink link{surroundings, "ann", false};
};

TEST_F(Linking, AWorkerMarksOnlyItsOwnUsersLogs) {
  start();
  say(synced(1));
  run_until([&] { return !link.is_pending(1); });
  EXPECT_EQ(link.marks().at("/log").user(), "ann");
}

TEST_F(Linking, AWorkerThatMarksWhatItWasNotGivenIsDropped) {
  start();
  say(synced(2));
  run_until([&] { return has_dropped_the_worker(); });
  EXPECT_TRUE(link.marks().empty());
}

TEST_F(Linking, AWorkerThatSaysMoreThanItsEntriesWarrantIsDropped) {
  start();
  for (int count = 0; count < 50; ++count) say(synced(1, std::string(1000, 'x') + std::to_string(count)));
  run_until([&] { return has_dropped_the_worker(); });
  EXPECT_LT(link.marks().size(), 5);
}

TEST_F(Linking, WhatAStoppedWorkerDoesNotTakeIsLeftInTheStore) {
  start();
  for (std::uint64_t first = 2; first < 10'000; first += 100)
    link.take_entries(entries(first, first + 99), current_time());
  EXPECT_LT(link.last_sent(), 3000);
  EXPECT_TRUE(link.is_pending(9000));
  EXPECT_FALSE(link.wants_page(false));

  const std::jthread reader{[&] { os::read_all(worker.fd()); }};
  run_until([&] { return link.wants_page(false); });
  link.abandon();
}

TEST_F(Linking, AStreamOfEntriesIsGatheredUntilSomebodyWaitsForIt) {
  const auto has_heard = [&] {
    std::array<char, 65536> bytes;
    return ::recv(worker.fd(), bytes.data(), bytes.size(), MSG_DONTWAIT) > 0;
  };
  surroundings.gathering = 1h;
  start();
  ASSERT_TRUE(has_heard());
  link.take_entries(entries(2, 2), current_time());
  EXPECT_TRUE(has_heard());
  link.take_entries(entries(3, 3), current_time());
  EXPECT_FALSE(has_heard());
  link.hurry();
  EXPECT_TRUE(has_heard());
}

TEST_F(Linking, AnIdleWorkerIsToldToLeaveAndThenTheOutboxIsLookedAt) {
  surroundings.long_idle = 1ms;
  start();
  say(synced(1));
  const std::jthread leaver{[&] {
    os::read_all(worker.fd());
    worker.close();
  }};
  run_until([&] { return has_dropped_the_worker(); });
  EXPECT_TRUE(link.wants_page(false));
  link.take_page(0, {}, current_time());
  EXPECT_FALSE(link.wants_page(false));
}

}  // namespace
}  // namespace roost::daemon

// What the worker is told to write into event logs.
#include <ranges>

#include "eventlog/reader.h"
#include "far_end.h"
#include "files.h"
#include "protocol/notice_lanes.h"
#include "target.h"
#include "traps.h"
#include "wire.h"
#include "worker/log_file.h"
#include "worker/log_service.h"

namespace roost::fuzz {
namespace {

using protocol::Event;

/// Each event must become one record for each of its jobs, and only one, whatever text it holds and however
/// often it is ordered.
void try_log_order(std::string_view input) {
  const auto entry = std::make_shared<protocol::LogEntry>();
  if (!entry->ParseFromString(std::string{input})) return;
  std::size_t expected = 0;
  for (Event& event : *entry->mutable_events()) {
    event.set_count(event.count() % 4);
    if (event.kind_case() != Event::KIND_NOT_SET) expected += event.count();
  }
  entry->set_umask(0);
  const worker::Entry entries[]{entry};
  worker::append_entries("job.log", entries, std::nullopt);
  const std::string log = os::read_file("job.log");

  eventlog::Reader reader;
  reader.feed(log);
  std::size_t records = 0;
  while (reader.next()) ++records;
  expect(records == expected, "each event is one record");
  worker::append_entries("job.log", entries, 0);
  expect_same(os::read_file("job.log"), log, "an order that was carried out adds nothing");
}

std::vector<std::string> log_entries() {
  Event::RunEnd end;
  end.mutable_exit()->set_code(1);
  end.mutable_usage()->set_user_cpu_ms(1500);
  end.add_booked()->set_name("Cpus");
  end.mutable_booked(0)->set_amount(1);
  end.set_reason("reason");
  std::vector<Event> events(7);
  events[0].mutable_submitted()->set_notes("DAG Node: A");
  events[1].mutable_executing()->set_slot("slot1_1@head");
  *events[2].mutable_evicted() = *events[3].mutable_terminated() = end;
  events[4].mutable_held()->set_reason("reason");
  events[5].mutable_start_error()->mutable_hold()->set_reason("reason");
  events[6].set_note("note");

  std::vector<std::string> examples;
  for (Event& event : events) {
    event.set_set(1);
    event.set_count(2);
    event.set_at(1'750'000'000'000);
    event.set_host("head");
    protocol::LogEntry entry;
    *entry.add_events() = event;
    examples.push_back(entry.SerializeAsString());
  }
  return examples;
}

/// The worker's whole loop. It must say once of each entry that it has been handled, whatever became of it.
void try_log_worker(std::string_view input) {
  Steps orders{input};
  FarEnd daemon;
  const os::File socket = daemon.take_line();
  std::uint64_t entries = 0;
  std::multiset<std::uint64_t> handled;
  const auto take_reports = [&] {
    for (const std::string& frame : daemon.frames_heard()) {
      const auto report = parsed<protocol::LogReport>(frame);
      handled.insert(report.handled().begin(), report.handled().end());
    }
  };
  const WhenIdle when_idle{[&] {
    take_reports();
    if (orders.are_over()) {
      daemon.say_frame("");  // That ends any doubts.
      daemon.fall_silent();
      return false;
    }
    protocol::LogOrder order;
    if (!order.ParseFromString(orders.next().bytes)) return true;
    for (protocol::LogMark& mark : *order.mutable_doubtful()) mark.set_path(within_work(mark.path()));
    for (protocol::LogEntry& entry : *order.mutable_entries()) {
      entry.set_sequence(++entries);
      if (entry.notice().empty()) entry.set_path(within_work(entry.path()));
      for (Event& event : *entry.mutable_events()) event.set_count(event.count() % 4);
    }
    daemon.say_frame(order.SerializeAsString());
    return true;
  }};
  worker::serve_logs(socket.fd(), "worker.lock", {.sync = {}});
  take_reports();
  expect(std::ranges::equal(handled, std::views::iota(std::uint64_t{1}, entries + 1)),
         "each entry is handled once");
}

std::vector<std::string> log_orders() {
  std::vector<std::string> examples;
  for (const std::string& bytes : log_entries()) {
    protocol::LogOrder doubtful, order;
    protocol::LogEntry& entry = *order.add_entries() = parsed<protocol::LogEntry>(bytes);
    entry.set_path("job.log");
    *doubtful.add_entries() = entry;
    doubtful.add_doubtful()->set_path("job.log");
    (*order.add_entries() = entry).set_path("missing/job.log");
    for (const std::string_view lane : {protocol::mail_lane, std::string_view{"command"}}) {
      protocol::LogEntry& notice = *order.add_entries();
      notice.set_path(std::string{lane});
      notice.set_notice("notice");
    }
    examples.push_back(to_wire({field(1, doubtful), field(1, order), field(1, order)}));
  }
  return examples;
}

const Target log_order{"log-order", try_log_order, log_entries};
const Target log_worker{"log-worker", try_log_worker, log_orders};

}  // namespace
}  // namespace roost::fuzz

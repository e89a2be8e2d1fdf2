#include "eventlog/record_text.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cstdlib>
#include <ctime>
#include <optional>

#include <fmt/core.h>

#include "eventlog/event_number.h"
#include "eventlog/resources.h"
#include "text/calendar.h"
#include "text/printable.h"
#include "text/strings.h"
#include "text/utf8.h"

namespace roost::eventlog {
namespace {

using protocol::Event;

constexpr const char* stamp_format = "%Y-%m-%d %H:%M:%S";
constexpr std::size_t stamp_size = std::string_view{"2026-12-25 10:29:22"}.size();

std::optional<std::time_t> stamp_seconds(std::string_view stamp) {
  std::tm fields{};
  if (stamp.size() != stamp_size ||
      ::strptime(std::string{stamp}.c_str(), stamp_format, &fields) == nullptr) {
    return std::nullopt;
  }
  return ::timegm(&fields);
}

/// Time zones lie whole quarters of an hour apart, from UTC-12 to UTC+14.
bool could_be_one_instant(std::string_view stamp, std::string_view other) {
  constexpr std::time_t quarter = 900;
  constexpr std::time_t widest = quarter * 4 * 26;
  const auto a = stamp_seconds(stamp);
  const auto b = stamp_seconds(other);
  return a && b && (*a - *b) % quarter == 0 && std::abs(*a - *b) <= widest;
}

/// HTCondor's form of an address. A pool has no port, so only the alias says anything.
std::string address(std::string_view host) {
  std::string alias;
  for (const char c : host) {
    const bool plain = text::is_letter(c) || text::is_digit(c) || c == '.' || c == '-' || c == '_';
    alias += plain ? std::string{c} : fmt::format("%{:02x}", static_cast<unsigned char>(c));
  }
  return fmt::format("<127.0.0.1:0?alias={}>", alias);
}

/// A line of someone else's text, or nothing if there is none.
/// Older readers take a line in one buffer of 8 KiB.
std::string line(std::string_view words, std::string_view indent = "\t", std::size_t longest = 8000) {
  if (words.empty()) return {};
  return fmt::format("{}{}\n", indent, text::whole_characters(text::printable(words), longest));
}

std::string hold_lines(const protocol::Hold& hold) {
  return fmt::format("{}\tCode {} Subcode {}\n",
                     line(hold.reason().empty() ? "Reason unspecified" : hold.reason()), hold.code(),
                     hold.subcode());
}

std::string cpu_time(std::int64_t millis) {
  const std::int64_t seconds = millis / 1000;
  return fmt::format("{} {:02}:{:02}:{:02}", seconds / 86400, seconds / 3600 % 24, seconds / 60 % 60,
                     seconds % 60);
}

std::string cpu_lines(const launch::Usage& usage, std::string_view span) {
  return fmt::format(
      "\t\tUsr {0}, Sys {1}  -  {2} Remote Usage\n"
      "\t\tUsr 0 00:00:00, Sys 0 00:00:00  -  {2} Local Usage\n",
      cpu_time(usage.user_cpu_ms()), cpu_time(usage.system_cpu_ms()), span);
}

std::string byte_lines(const launch::Usage& usage, std::string_view span, std::string_view who = "Job") {
  return fmt::format("\t{0}  -  {2} Bytes Sent By {3}\n\t{1}  -  {2} Bytes Received By {3}\n",
                     usage.bytes_out(), usage.bytes_in(), span, who);
}

std::string exit_lines(const launch::Exit& exit) {
  if (!exit.has_signal()) return fmt::format("\t(1) Normal termination (return value {})\n", exit.code());
  return fmt::format("\t(0) Abnormal termination (signal {})\n\t{}\n", exit.signal(),
                     exit.core_dumped() ? "(1) Corefile in: core" : "(0) No core file");
}

std::string submitted(const Event& event) {
  return fmt::format("Job submitted from host: {}\n{}{}", address(event.host()),
                     line(event.submitted().notes(), "    "), line(event.submitted().user_notes(), "    "));
}

std::string executing(const Event& event) {
  const std::string who = event.has_rank() ? fmt::format("Node {}", event.rank()) : "Job";
  return fmt::format("{} executing on host: {}\n{}{}", who, address(event.host()),
                     line(event.executing().slot(), "\tSlotName: "), slot_attributes(event.executing()));
}

std::string evicted(const Event::RunEnd& end) {
  const std::string usage = cpu_lines(end.usage(), "Run") + byte_lines(end.usage(), "Run");
  if (end.has_exit()) {
    return fmt::format("Job was evicted.\n\t(0) Job terminated and was requeued\n{}{}{}", usage,
                       exit_lines(end.exit()), line(end.reason()));
  }
  return fmt::format("Job was evicted.\n\t(0) CPU times\n{}{}{}", usage, line(end.reason()),
                     resource_table(end));
}

std::string end_lines(const Event::RunEnd& end, std::string_view who) {
  return exit_lines(end.exit()) + cpu_lines(end.usage(), "Run") + cpu_lines(end.total_usage(), "Total") +
         byte_lines(end.usage(), "Run", who) + byte_lines(end.total_usage(), "Total", who) +
         resource_table(end);
}

std::string terminated(const Event& event) {
  const Event::RunEnd& end = event.terminated();
  const launch::Exit& exit = end.exit();
  if (event.has_rank()) return fmt::format("Node {} terminated.\n{}", event.rank(), end_lines(end, "Node"));
  return fmt::format("Job terminated.\n{}\n\tJob terminated of its own accord at {} with {} {}.\n",
                     end_lines(end, "Job"), text::calendar_time("%FT%TZ", event.at(), text::Zone::utc),
                     exit.has_signal() ? "signal" : "exit-code",
                     exit.has_signal() ? exit.signal() : exit.code());
}

std::string image_size(const launch::Usage& usage) {
  return fmt::format(
      "Image size of job updated: {0}\n"
      "\t{1}  -  MemoryUsage of job (MB)\n"
      "\t{0}  -  ResidentSetSize of job (KB)\n",
      usage.peak_memory_kib(), peak_memory_mib(usage));
}

std::string start_error(const Event::StartError& error) {
  return fmt::format("Error from starter on {}:\n{}", text::printable(error.slot()),
                     hold_lines(error.hold()));
}

std::string transfer(const Event& event) {
  switch (event.transfer()) {
    case Event::INPUT_STARTED:
      return fmt::format("Started transferring input files\n\tTransferring to host: {}\n",
                         address(event.host()));
    case Event::INPUT_FINISHED: return "Finished transferring input files\n";
    case Event::OUTPUT_STARTED: return "Started transferring output files\n";
    default: return "Finished transferring output files\n";
  }
}

std::string note(std::string_view words) {
  constexpr std::size_t longest = 1023;  // HTCondor's reader refuses a record with more.
  return line(words.empty() ? "Note" : words, "", longest);
}

std::string lines_of(const Event& event) {
  switch (event.kind_case()) {
    case Event::kSubmitted: return submitted(event);
    case Event::kExecuting: return executing(event);
    case Event::kEvicted: return evicted(event.evicted());
    case Event::kTerminated: return terminated(event);
    case Event::kImageSize: return image_size(event.image_size());
    case Event::kAborted: return "Job was aborted.\n" + line(event.aborted());
    case Event::kSuspended:
      return fmt::format("Job was suspended.\n\tNumber of processes actually suspended: {}\n",
                         event.suspended());
    case Event::kUnsuspended: return "Job was unsuspended.\n";
    case Event::kHeld: return "Job was held.\n" + hold_lines(event.held());
    case Event::kReleased: return "Job was released.\n" + line(event.released());
    case Event::kStartError: return start_error(event.start_error());
    case Event::kTransfer: return transfer(event);
    case Event::kNote: return note(event.note());
    case Event::KIND_NOT_SET: break;
  }
  std::abort();
}

}  // namespace

EventNumber number_of(const Event& event) {
  switch (event.kind_case()) {
    case Event::kSubmitted: return EventNumber::submitted;
    case Event::kExecuting: return event.has_rank() ? EventNumber::node_executing : EventNumber::executing;
    case Event::kEvicted: return EventNumber::evicted;
    case Event::kTerminated: return event.has_rank() ? EventNumber::node_terminated : EventNumber::terminated;
    case Event::kImageSize: return EventNumber::image_size;
    case Event::kAborted: return EventNumber::aborted;
    case Event::kSuspended: return EventNumber::suspended;
    case Event::kUnsuspended: return EventNumber::unsuspended;
    case Event::kHeld: return EventNumber::held;
    case Event::kReleased: return EventNumber::released;
    case Event::kStartError: return EventNumber::start_error;
    case Event::kTransfer: return EventNumber::transfer;
    case Event::kNote: return EventNumber::note;
    case Event::KIND_NOT_SET: break;
  }
  std::abort();
}

RecordText::RecordText(const Event& event) {
  before_proc_ = fmt::format("{:03} ({:03}.", static_cast<int>(number_of(event)), event.set());
  after_proc_ = fmt::format(".000) {} {}{}", text::calendar_time(stamp_format, event.at()), lines_of(event),
                            record_end);
}

void RecordText::append_to(std::string& log, std::uint32_t proc) const {
  std::array<char, 10> digits;
  const std::size_t count = std::to_chars(digits.begin(), digits.end(), proc).ptr - digits.begin();
  log.append(before_proc_).append(count < 3 ? 3 - count : 0, '0').append(digits.data(), count);
  log.append(after_proc_);
}

bool begins_with(std::string_view record, std::string_view start) {
  if (record.starts_with(start)) return true;
  const std::size_t stamp = record.find(") ") + 2;
  const std::size_t rest = stamp + stamp_size;
  return std::min(record.size(), start.size()) >= rest && record.starts_with(start.substr(0, stamp)) &&
         record.substr(rest).starts_with(start.substr(rest)) &&
         could_be_one_instant(record.substr(stamp, stamp_size), start.substr(stamp, stamp_size));
}

}  // namespace roost::eventlog

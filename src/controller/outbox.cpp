#include "controller/outbox.h"

#include <algorithm>
#include <climits>

#include "ads/gangs.h"
#include "ads/values.h"
#include "controller/shorten.h"
#include "eventlog/record_text.h"
#include "protocol/notice.pb.h"
#include "protocol/notice_lanes.h"
#include "protocol/ranges.h"
#include "protocol/submission.pb.h"
#include "text/strings.h"

namespace roost::controller {
namespace {

constexpr std::size_t longest_note = 1000, longest_mask = 200;

/// One of a job's event logs: its own, or its DAG's.
struct Log {
  std::string path;
  bool is_relative = false;
  /// The numbers of the events that it takes. None is all.
  std::vector<int> mask;

  bool takes(const protocol::Event& event) const {
    return mask.empty() || std::ranges::count(mask, static_cast<int>(eventlog::number_of(event))) > 0;
  }
};

std::vector<Log> logs_of(const classad::Ad& job) {
  std::vector<Log> logs;
  const auto add = [&](std::string_view attribute) {
    // One that is cut is still too long to open, and no longer too long to report.
    std::string path = ads::path_of(job, attribute).substr(0, PATH_MAX);
    if (path.empty() || path == "/dev/null" || (!logs.empty() && logs.front().path == path)) return false;
    logs.push_back({std::move(path), !ads::string_of(job, attribute).starts_with('/')});
    return true;
  };
  add("UserLog");
  if (!add("DAGManNodesLog")) return logs;
  const std::string mask = ads::string_of(job, "DAGManNodesMask").substr(0, longest_mask);
  for (const std::string_view number : text::split(mask))
    logs.back().mask.push_back(text::to_number<int>(number).value_or(-1));
  return logs;
}

/// Those that jobs must agree on to share their records.
std::vector<std::string> attributes_behind(std::span<const Log> logs) {
  std::vector<std::string> names{"UserLog", "DAGManNodesLog"};
  if (!logs.empty())
    names.insert(names.end(), {"DAGManNodesMask", "SubmitEventNotes", "SubmitEventUserNotes"});
  if (std::ranges::any_of(logs, &Log::is_relative)) names.emplace_back("Iwd");
  return names;
}

/// Returns their bytes.
std::size_t add_notes(protocol::Event::Submitted& submitted, const classad::Ad& job) {
  submitted.set_notes(shorten(ads::string_of(job, "SubmitEventNotes"), longest_note));
  submitted.set_user_notes(shorten(ads::string_of(job, "SubmitEventUserNotes"), longest_note));
  return submitted.notes().size() + submitted.user_notes().size();
}

}  // namespace

protocol::LogEntry& Outbox::entry_for(const std::string& user, const std::string& path, std::uint32_t umask) {
  const auto [position, is_new] = position_of_log_.try_emplace({user, path}, entries_.size());
  if (!is_new) return entries_[position->second];
  protocol::LogEntry& entry = entries_.emplace_back();
  entry.set_sequence(next_sequence_++);
  entry.set_user(user);
  entry.set_path(path);
  text_bytes_ += path.size();
  entry.set_umask(umask);
  return entry;
}

std::vector<std::uint64_t> Outbox::add(const std::string& writer, const ads::JobAds& ads,
                                       const protocol::Stretch& jobs, std::span<const protocol::Event> events,
                                       const std::string& submit_host) {
  std::vector<std::uint64_t> used;
  if (events.empty()) return used;
  for (std::uint32_t proc = jobs.first(), count = 0; proc < protocol::end_of(jobs); proc += count) {
    const classad::Ad job = ads.ad(proc, jobs.record());
    const std::vector<Log> logs = logs_of(job);
    count = ads.alike(jobs, proc, job, attributes_behind(logs));
    for (const Log& log : logs) {
      for (const protocol::Event& pattern : events) {
        if (!log.takes(pattern)) continue;
        protocol::LogEntry& entry = entry_for(writer, log.path, ads.submission().process_state().umask());
        if (used.empty() || used.back() != entry.sequence()) used.push_back(entry.sequence());
        protocol::Event& event = *entry.add_events() = pattern;
        event.set_set(jobs.set());
        event.set_first(proc);
        event.set_count(count);
        event.set_host(event.has_submitted() || !jobs.record().has_run()
                           ? submit_host
                           : ads::run_of(jobs.record(), static_cast<int>(event.rank())).node());
        if (event.has_submitted()) text_bytes_ += add_notes(*event.mutable_submitted(), job);
      }
    }
  }
  return used;
}

void Outbox::add(const std::string& writer, const protocol::Notice& notice) {
  const auto add_to = [&](std::string_view lane) {
    protocol::LogEntry& entry = entries_.emplace_back();
    entry.set_sequence(next_sequence_++);
    entry.set_user(writer);
    entry.set_path(std::string{lane});
    entry.set_notice(notice.SerializeAsString());
  };
  if (!notice.addresses().empty()) add_to(protocol::mail_lane);
  if (!notice.command().empty()) add_to(protocol::command_lane(notice.set().id()));
}

std::vector<std::uint64_t> Outbox::append(std::vector<protocol::LogEntry> entries) {
  if (!entries.empty()) position_of_log_.clear();  // A later event must not join an earlier entry.
  std::vector<std::uint64_t> sequences;
  sequences.reserve(entries.size());
  for (protocol::LogEntry& entry : entries) {
    entry.set_sequence(sequences.emplace_back(next_sequence_++));
    entries_.push_back(std::move(entry));
  }
  return sequences;
}

std::vector<protocol::LogEntry> Outbox::take() {
  position_of_log_.clear();
  return std::exchange(entries_, {});
}

}  // namespace roost::controller

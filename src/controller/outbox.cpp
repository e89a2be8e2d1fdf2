#include "controller/outbox.h"

#include <climits>

#include "ads/gangs.h"
#include "ads/values.h"
#include "controller/shorten.h"
#include "protocol/ranges.h"
#include "protocol/submission.pb.h"

namespace roost::controller {
namespace {

constexpr std::size_t longest_note = 1000;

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
    // One that is cut is still too long to open, and no longer too long to report.
    const std::string path = ads::path_of(job, "UserLog").substr(0, PATH_MAX);
    const bool is_logged = !path.empty() && path != "/dev/null";
    std::vector<std::string> read{"UserLog"};
    if (is_logged) read.insert(read.end(), {"SubmitEventNotes", "SubmitEventUserNotes"});
    if (is_logged && !ads::string_of(job, "UserLog").starts_with('/')) read.emplace_back("Iwd");
    count = ads.alike(jobs, proc, job, std::move(read));
    if (!is_logged) continue;

    protocol::LogEntry& entry = entry_for(writer, path, ads.submission().process_state().umask());
    if (used.empty() || used.back() != entry.sequence()) used.push_back(entry.sequence());
    for (const protocol::Event& pattern : events) {
      protocol::Event& event = *entry.add_events() = pattern;
      event.set_set(jobs.set());
      event.set_first(proc);
      event.set_count(count);
      event.set_host(event.has_submitted() || !jobs.record().has_run()
                         ? submit_host
                         : ads::run_of(jobs.record(), static_cast<int>(event.rank())).node());
      if (!event.has_submitted()) continue;
      protocol::Event::Submitted& submitted = *event.mutable_submitted();
      submitted.set_notes(shorten(ads::string_of(job, "SubmitEventNotes"), longest_note));
      submitted.set_user_notes(shorten(ads::string_of(job, "SubmitEventUserNotes"), longest_note));
      text_bytes_ += submitted.notes().size() + submitted.user_notes().size();
    }
  }
  return used;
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

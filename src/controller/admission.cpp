#include "controller/admission.h"

#include <array>
#include <limits>
#include <stdexcept>

#include <fmt/core.h>

#include "ads/interactive.h"
#include "ads/job_ads.h"
#include "ads/values.h"
#include "classad/evaluate.h"
#include "controller/command_line.h"
#include "controller/commands.h"
#include "controller/needs.h"
#include "controller/policy.h"
#include "controller/portion.h"
#include "controller/refusal.h"
#include "controller/rota.h"
#include "controller/shorten.h"
#include "submit/limits.h"
#include "submit/set_index.h"
#include "text/printable.h"
#include "text/strings.h"

namespace roost::controller {
namespace {

/// They all enter the queue at once.
constexpr std::size_t most_stretches = 200'000;
/// So do their log records. This leaves over a hundred bytes for each job of the largest submit.
constexpr std::size_t most_log_bytes = 256 << 20;

/// Jobs from `first` on that begin in the same phase: as many as part of a slice can tell.
protocol::Stretch first_record(const submit::JobMaker& maker, const protocol::SetInfo& set,
                               std::uint32_t first) {
  const std::array<std::string, 1> status{"JobStatus"};
  const auto begins_held = [&](std::uint32_t proc) {
    return ads::integer_of(maker.make(proc), "JobStatus") == static_cast<std::int64_t>(JobStatus::held);
  };
  const classad::Tally tally;
  const bool is_held = begins_held(first);
  std::uint32_t end = first + maker.alike(first, status);
  while (end < maker.job_count() && tally.steps() < steps_per_slice / 4 && begins_held(end) == is_held)
    end += maker.alike(end, status);

  protocol::Stretch jobs;
  jobs.set_set(set.id());
  jobs.set_first(first);
  jobs.set_count(end - first);
  protocol::JobRecord& record = *jobs.mutable_record();
  record.set_phase(is_held ? protocol::HELD : protocol::WAITING);
  record.set_phase_since(set.submitted_at());
  if (is_held)
    *record.mutable_hold() = make_hold(HoldCode::submitted_on_hold, "submitted on hold at user's request");
  return jobs;
}

}  // namespace

Admission::Admission(protocol::Submit request, protocol::SetInfo first, std::string log_writer)
    : request_{std::move(request)}, first_{std::move(first)}, log_writer_{std::move(log_writer)} {
  const std::size_t sets = request_.submissions().size();
  if (sets > submit::max_sets || sets > std::size_t{std::numeric_limits<std::int32_t>::max()} - first_.id())
    throw Refusal{fmt::format("one submit may make {} sets at most", submit::max_sets)};
}

void Admission::go_on() {
  try {
    is_between_sets() ? open_set() : add_jobs();
  } catch (const std::exception& error) {
    throw Refusal{error.what()};
  }
}

void Admission::open_set() {
  const auto index = static_cast<int>(sets_.size());
  store::Set set{first_,
                 std::make_shared<protocol::Submission>(std::move(*request_.mutable_submissions(index)))};
  set.info.set_id(first_.id() + index);
  set.info.set_parent(set.submission->parent());
  set.info.set_job_count(submit::SetIndex{set.submission}.job_count());
  load_.jobs += set.info.job_count();
  load_.bytes += set.submission->ByteSizeLong();
  ++load_.sets;
  if (load_.jobs > submit::max_jobs)
    throw Refusal{fmt::format("one submit makes from 1 to {} jobs", submit::max_jobs)};

  auto ads = std::make_shared<const ads::JobAds>(set.info, set.submission);
  const classad::Ad job = ads->maker().make(0);
  set.info.set_name(shorten(ads::string_of(job, "JobBatchName"), longest_summary));
  set.info.set_command(shorten(command_line(job), longest_summary));
  set.info.set_is_interactive(classad::is_true(ads::interactive_job, {.my = &job}));
  protocol::Stretch all;
  all.set_count(set.info.job_count());
  if (!sets_.empty()) sets_.back().ads.reset();
  sets_.push_back({std::move(set), {}, may_have_periodic_policy(*ads, all), ads});
  next_job_ = 0;
}

void Admission::add_jobs() {
  Admitted& admitted = sets_.back();
  const Time now = from_millis(first_.submitted_at());
  Change change{first_record(admitted.ads->maker(), admitted.set.info, next_job_), now};
  change.jobs.set_count(portion_of(*admitted.ads, change.jobs));
  change.log(now).mutable_submitted();
  outbox_.add(log_writer_, *admitted.ads, change.jobs, change.events, first_.host());
  if (outbox_.text_bytes() > most_log_bytes) {
    throw Refusal{
        fmt::format("the logs' names and the submit_event_notes of one submit may take {} MiB in all. Submit "
                    "it in parts.",
                    most_log_bytes >> 20)};
  }
  note_needs(*admitted.ads, change.jobs, changes_);
  next_job_ += change.jobs.count();

  std::vector<protocol::Stretch>& stretches = admitted.stretches;
  if (!stretches.empty() && stretches.back().record().phase() == change.phase()) {
    stretches.back().set_count(next_job_ - stretches.back().first());
    return;
  }
  if (++stretches_ > most_stretches)
    throw Refusal{
        fmt::format("`hold` may change {} times at most among the jobs of one submit", most_stretches)};
  stretches.push_back(std::move(change.jobs));
}

SubmitKeys::SubmitKeys(std::span<const store::SubmitKey> keys) {
  for (const store::SubmitKey& key : keys) remember(key);
}

std::vector<SetId> SubmitKeys::sets_of(const std::string& key) const {
  std::vector<SetId> ids;
  for (auto [set, end] = sets_.equal_range(key); set != end; ++set) ids.push_back(set->second);
  return ids;
}

void SubmitKeys::remember(const store::SubmitKey& key) {
  if (key.key.empty()) return;
  oldest_first_.push_back(sets_.emplace(key.key, key.set));
  if (oldest_first_.size() <= store::remembered_keys) return;
  sets_.erase(oldest_first_.front());
  oldest_first_.pop_front();
}

}  // namespace roost::controller

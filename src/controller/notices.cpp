#include "controller/notices.h"

#include <algorithm>
#include <optional>

#include <fmt/core.h>

#include "ads/gangs.h"
#include "ads/streams.h"
#include "ads/values.h"
#include "ads/wishes.h"
#include "classad/effort.h"
#include "classad/evaluate.h"
#include "controller/command_line.h"
#include "controller/rota.h"
#include "controller/shorten.h"
#include "model/codes.h"
#include "protocol/notice.pb.h"
#include "protocol/phases.h"
#include "text/strings.h"

namespace roost::controller {
namespace {

using protocol::JobRecord;
using protocol::Notice;
using protocol::Stretch;
using submit::Occasion;

// A draft is written whenever one of its jobs ends, so it is kept small.
constexpr int most_troubles = 10, most_address_lists = 20, most_attributes = 30;
constexpr std::size_t longest_text = 1000, longest_command = 16 << 10;
/// Of the jobs of one change, this many that differ in their wishes are asked, and then the last.
constexpr int most_asked = 50;
/// Any attribute may be an expression, of the user's making.
constexpr std::uint64_t most_steps = 4 * steps_per_slice;

bool is_held_by_pool(const JobRecord& record) {
  const HoldCode code{record.hold().code()};
  return record.phase() == protocol::HELD && code != HoldCode::user_request &&
         code != HoldCode::submitted_on_hold;
}

bool has_started(const JobRecord& before, const JobRecord& after) {
  const launch::RunState &then = before.run().state(), &now = after.run().state();
  return now.executing_at() != 0 && !now.has_failure() && then.executing_at() == 0;
}

std::optional<Occasion> occasion_of(const JobRecord& before, const JobRecord& after,
                                    const std::string& owner) {
  if (after.phase() == before.phase()) return std::nullopt;
  switch (after.phase()) {
    case protocol::SUCCEEDED: return Occasion::succeeded;
    case protocol::FAILED:
      return after.exit().has_signal() || after.run().state().interruption() != launch::RunState::NONE
                 ? Occasion::killed
                 : Occasion::failed;
    case protocol::CANCELLED:
      if (!after.remove_reason().ends_with(fmt::format("(by user {})", owner))) return Occasion::aborted;
      return before.phase() == protocol::CANCELLING ? Occasion::cancelled : Occasion::withdrawn;
    case protocol::HELD: return is_held_by_pool(after) ? std::optional{Occasion::aborted} : std::nullopt;
    case protocol::SUSPENDED: return Occasion::suspended;
    case protocol::WAITING:
      return protocol::has_live_run(before) && before.phase() != protocol::HELD
                 ? std::optional{Occasion::requeued}
                 : std::nullopt;
    default: return std::nullopt;
  }
}

Notice::Job describe(const ads::JobAds& ads, const Stretch& jobs) {
  const classad::Ad ad = ads.ad(jobs.first(), jobs.record());
  const classad::Allowance allowance{most_steps};
  Notice::Job job;
  JobRecord& record = *(*job.mutable_jobs() = jobs).mutable_record();
  record.clear_edits();
  record.clear_mates();
  if (record.run().has_edits_at_start()) record.mutable_run()->clear_edits_at_start();

  job.set_command(shorten(command_line(ad), longest_text));
  const auto path_of = [&](const char* stream) {
    const std::string path = ads::stream_path(ad, stream);
    return path == "/dev/null" ? "" : shorten(path);
  };
  job.set_output(path_of("Out"));
  job.set_error(path_of("Err"));
  job.set_dag_node(shorten(ads::string_of(ad, "DAGNodeName"), longest_text));

  const std::string names = ads::string_of(ad, "EmailAttributes");
  for (const std::string_view name : text::split(names)) {
    if (job.attributes_size() == most_attributes) break;
    protocol::Attribute& attribute = *job.add_attributes();
    attribute.set_name(shorten(std::string{name}, longest_text));
    attribute.set_expression(shorten(classad::unparse(classad::evaluate(name, {.my = &ad})), longest_text));
  }
  return job;
}

/// Adds the addresses and the command of the jobs that ask for this, and returns whether any does.
bool enlist(Notice& notice, const ads::JobAds& ads, const Stretch& jobs, Occasion occasion) {
  const classad::Allowance allowance{most_steps};
  bool is_wanted = false;
  const std::uint32_t last = protocol::end_of(jobs) - 1;
  for (std::uint32_t proc = jobs.first(), asked = 1; proc <= last; ++asked) {
    const classad::Ad job = ads.ad(proc, jobs.record());
    const std::uint32_t next = proc + ads::alike_in_wishes(ads, jobs, proc, job);
    proc = asked < most_asked ? next : std::max(next, last);
    if (!ads::occasions_of(job).has(occasion)) continue;
    is_wanted = true;
    const std::string command = ads::string_of(job, ads::notify_command);
    if (!command.empty() && command.size() <= longest_command) notice.set_command(command);
    std::string list = shorten(ads::string_of(job, ads::notify_user));
    if (list.empty() && command.empty()) list = ads.owner();
    if (!list.empty() && notice.addresses_size() < most_address_lists &&
        std::ranges::count(notice.addresses(), list) == 0)
      notice.add_addresses(std::move(list));
  }
  return is_wanted;
}

/// A job's trouble is over once it moves on, and a node's once it is tried again in another set.
void update_troubles(Notice& draft, const ads::JobAds& ads, const Stretch& jobs, bool is_trouble) {
  auto& troubles = *draft.mutable_troubles();
  const bool has_nodes = !troubles.empty() && !troubles[0].dag_node().empty();
  const std::string node =
      has_nodes ? ads::string_of(ads.ad(jobs.first(), jobs.record()), "DAGNodeName") : "";
  const auto is_over = [&](const Notice::Job& trouble) {
    const Stretch& old = trouble.jobs();
    if (old.set() != jobs.set()) return !node.empty() && trouble.dag_node() == node;
    return old.first() < protocol::end_of(jobs) && jobs.first() < protocol::end_of(old);
  };
  troubles.erase(std::remove_if(troubles.begin(), troubles.end(), is_over), troubles.end());
  if (is_trouble && troubles.size() < most_troubles) *troubles.Add() = describe(ads, jobs);
}

bool has_told(const Notice& draft, Notice::Kind kind) { return std::ranges::count(draft.told(), kind) > 0; }

/// A hold that a policy will lift, or the owner's clearing up after one that they were told of.
bool goes_without_saying(Occasion occasion, const Notice& draft, const ads::JobAds& ads,
                         const JobRecord& before, const Change& change) {
  const JobRecord& after = change.jobs.record();
  if (after.phase() != protocol::HELD)
    return occasion == Occasion::withdrawn && is_held_by_pool(before) && has_told(draft, Notice::HELD);
  const classad::Allowance allowance{most_steps};
  return ads::will_be_released(ads.ad(change.jobs.first(), after), after, change.now);
}

}  // namespace

struct Notices::Draft {
  /// Unless that has been told before, it is told at once if some of the askers wish it.
  void tell_once(Notice::Kind kind, Occasion occasion, const ads::JobAds& ads, const Stretch& jobs,
                 const ads::JobAds& askers_ads, const Stretch& askers) {
    Notice news;
    if (has_told(stored, kind) || !enlist(news, askers_ads, askers, occasion)) return;
    stored.add_told(kind);
    news.set_kind(kind);
    *news.mutable_job() = describe(ads, jobs);
    due.push_back(std::move(news));
  }

  Notice stored;
  /// These last only from note() to due().
  std::vector<Notice> due;
  Stretch latest;
};

Notices::Notices(Queue& queue, const std::map<SetId, std::string>& stored_drafts) : queue_{queue} {
  for (const auto& [set, bytes] : stored_drafts) {
    auto draft = std::make_unique<Draft>();
    if (draft->stored.ParseFromString(bytes)) drafts_.emplace(set, std::move(draft));
  }
}

Notices::~Notices() = default;

SetId Notices::subject_of(SetId set) const {
  while (true) {
    const protocol::SetInfo* parent = queue_.find_set(queue_.find_set(set)->parent());
    if (parent == nullptr || protocol::unfinished(parent->counts()) == 0) return set;
    set = parent->id();
  }
}

void Notices::consider(const Stretch& jobs) {
  const auto ads = queue_.ads(jobs.set());
  const auto& edits = jobs.record().edits();
  if (!submit::mentions_notices(ads->submission()) &&
      std::ranges::none_of(edits, submit::is_about_notices, &protocol::Attribute::name))
    return;
  const SetId subject = subject_of(jobs.set());
  if (drafts_.contains(subject) || protocol::is_finished(jobs.record().phase())) return;
  const classad::Ad first = ads->ad(jobs.first(), jobs.record());
  if (ads::occasions_of(first).empty() &&
      ads->alike(jobs, jobs.first(), first, {"JobNotification", ads::notify_on}) == jobs.count())
    return;
  auto draft = std::make_unique<Draft>();
  draft->stored.mutable_set()->set_id(subject);
  drafts_.emplace(subject, std::move(draft));
  changed_.insert(subject);
}

bool Notices::note(const Change& change) {
  if (drafts_.empty()) return false;
  const Stretch& jobs = change.jobs;
  const SetId subject = subject_of(jobs.set());
  const auto found = drafts_.find(subject);
  if (found == drafts_.end()) return false;
  Draft& draft = *found->second;
  Notice& stored = draft.stored;
  const JobRecord &before = queue_.record(protocol::first_job(jobs)), &after = jobs.record();
  const auto ads = queue_.ads(jobs.set());
  const bool is_node = subject != jobs.set();

  if (has_started(before, after)) {
    if (stored.first_started_at() == 0) stored.set_first_started_at(after.run().state().executing_at());
    draft.tell_once(Notice::STARTED, Occasion::started, *ads, jobs, *ads, jobs);
    changed_.insert(subject);
  }
  if (after.phase() == before.phase() || after.phase() == protocol::RUNNING) return !draft.due.empty();
  changed_.insert(subject);
  draft.latest = jobs;

  const std::optional<Occasion> occasion = occasion_of(before, after, ads->owner());
  const bool is_news = occasion && !goes_without_saying(*occasion, stored, *ads, before, change);
  const bool is_bad =
      occasion == Occasion::failed || occasion == Occasion::killed || occasion == Occasion::aborted;
  update_troubles(stored, *ads, jobs, is_news && is_bad);
  if (protocol::is_finished(after.phase())) {
    stored.set_wall_ms(stored.wall_ms() + after.wall_ms());
    ads::add_usage(*stored.mutable_usage(), after.total_usage());
  }
  if (!occasion || !is_news) return true;

  const bool is_held = after.phase() == protocol::HELD;
  const bool is_alone = !is_node && queue_.find_set(subject)->job_count() == 1;
  if (occasion == Occasion::suspended) {
    draft.tell_once(Notice::SUSPENDED, *occasion, *ads, jobs, *ads, jobs);
  } else if (occasion == Occasion::requeued && is_alone) {
    draft.tell_once(Notice::REQUEUED, *occasion, *ads, jobs, *ads, jobs);
  } else if (is_held && is_node) {
    // The driver waits for it for ever, so no summary would come.
    draft.tell_once(Notice::HELD, *occasion, *ads, jobs, *queue_.ads(subject), queue_.job({subject, 0}));
    draft.tell_once(Notice::HELD, *occasion, *ads, jobs, *ads, jobs);
  } else if (is_held) {
    stored.set_has_new_hold(true);
    if (enlist(stored, *ads, jobs, *occasion)) stored.set_is_hold_wanted(true);
  } else if (enlist(stored, *ads, jobs, *occasion)) {
    stored.set_is_wanted(true);
  }
  return true;
}

std::vector<Notice> Notices::due(SetId changed, Time now) {
  const SetId subject = subject_of(changed);
  Draft& draft = *drafts_.at(subject);
  Notice& stored = draft.stored;
  std::vector<Notice> notices = std::exchange(draft.due, {});
  const protocol::SetInfo& set = *queue_.find_set(subject);
  const auto ads = queue_.ads(subject);

  const bool has_ended = protocol::unfinished(set.counts()) == 0;
  const bool is_stuck = !has_ended && protocol::active(set.counts()) == 0 && stored.has_new_hold();
  if ((stored.is_wanted() && (has_ended || is_stuck)) || (stored.is_hold_wanted() && is_stuck)) {
    Notice& summary = notices.emplace_back(stored);
    summary.set_kind(has_ended ? Notice::ENDED : Notice::HELD);
    *summary.mutable_job() = describe(*ads, draft.latest);
    if (!has_told(stored, Notice::HELD)) stored.add_told(Notice::HELD);
    stored.clear_is_wanted();
    stored.clear_is_hold_wanted();
    stored.clear_has_new_hold();
  }
  if (has_ended) drafts_.erase(subject);

  const protocol::Submission& submission = ads->submission();
  for (Notice& notice : notices) {
    notice.set_at(to_millis(now));
    *notice.mutable_set() = set;
    notice.set_directory(submission.directory());
    notice.set_umask(submission.process_state().umask());
    for (const auto* variables : {&submission.environment(), &submission.command_line().environment(),
                                  &submission.notice_environment()})
      notice.mutable_environment()->MergeFrom(*variables);
  }
  return notices;
}

void Notices::take_changes(store::Changes& changes) {
  for (const SetId set : std::exchange(changed_, {})) {
    const auto draft = drafts_.find(set);
    changes.notice_drafts[set] = draft == drafts_.end() ? "" : draft->second->stored.SerializeAsString();
  }
}

}  // namespace roost::controller

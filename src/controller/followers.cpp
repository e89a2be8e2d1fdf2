#include "controller/followers.h"

namespace roost::controller {
namespace {

/// For a follower that has stopped asking.
constexpr std::size_t most_bytes = 1 << 20, bytes_of_bare_change = 256;

protocol::Stretch gist_of(const protocol::Stretch& jobs) {
  protocol::Stretch gist;
  gist.set_set(jobs.set());
  gist.set_first(jobs.first());
  gist.set_count(jobs.count());
  const protocol::JobRecord& whole = jobs.record();
  protocol::JobRecord& record = *gist.mutable_record();
  record.set_phase(whole.phase());
  record.set_holds(whole.holds());
  *record.mutable_edits() = whole.edits();
  if (whole.has_exit()) *record.mutable_exit() = whole.exit();
  if (whole.phase() == protocol::HELD) *record.mutable_hold() = whole.hold();
  return gist;
}

}  // namespace

void Followers::ask(Caller caller, SetId set) {
  Follower& follower = followers_[caller];
  if (follower.set != set) follower = {set};
  follower.is_waiting = true;
}

void Followers::note(const protocol::SetInfo& set, const protocol::Stretch& jobs,
                     const protocol::JobRecord* before) {
  if (before != nullptr && before->phase() == jobs.record().phase() && jobs.record().edits().empty()) return;
  for (auto& [caller, follower] : followers_) {
    if (follower.has_missed || (follower.set != set.id() && follower.set != set.parent())) continue;
    follower.bytes += bytes_of_bare_change + (*follower.news.add_stretches() = gist_of(jobs)).ByteSizeLong();
    if (follower.bytes > most_bytes) follower = {.set = follower.set, .is_waiting = follower.is_waiting};
  }
}

std::vector<Answer> Followers::take_answers() {
  std::vector<Answer> answers;
  for (auto& [caller, follower] : followers_) {
    if (!follower.is_waiting || (!follower.has_missed && follower.news.stretches().empty())) continue;
    *answers.emplace_back(Answer{caller}).reply.mutable_jobs() = std::move(follower.news);
    follower = {.set = follower.set, .has_missed = false};
  }
  return answers;
}

}  // namespace roost::controller

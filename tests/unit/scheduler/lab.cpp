#include "scheduler/lab.h"

#include <algorithm>

#include "classad/formats.h"

namespace roost::test {

Lab::Lab(std::vector<protocol::Node> nodes, protocol::Policy policy)
    : nodes_{std::move(nodes)}, policy_{std::move(policy)}, scheduler_{policy_, nodes_} {}

JobId Lab::submit(const Submission& submission) {
  auto ad = std::make_shared<classad::Ad>(classad::parse_ads('[' + submission.ad + ']').front());
  ad->set("Owner", submission.user);
  const JobId first{++sets_, 0};
  const Job job{{submission.user, first.set, submission.count > 1, submission.program},
                classad::Ad{ad},
                submission.runs_for,
                now_};
  for (std::uint32_t proc = 0; proc < submission.count; ++proc) {
    jobs_.emplace_hint(jobs_.end(), JobId{first.set, proc}, job);
    waiting_.emplace_hint(waiting_.end(), JobId{first.set, proc});
  }
  line_up(first, submission.count);
  plan();
  return first;
}

void Lab::line_up(JobId first, std::uint32_t count) {
  scheduler_.add_waiting({first, count, job(first).origin, job(first).submitted}, job(first).ad, now_);
}

void Lab::plan() {
  for (const scheduler::Placement& placement : scheduler_.plan(now_)) {
    Job& job = jobs_.at(placement.job);
    if (waiting_.erase(placement.job) == 0)
      throw std::logic_error{to_string(placement.job) + " did not wait"};
    const auto book = [&](protocol::Run& run, std::size_t slot, std::size_t rank) {
      run.set_node(scheduler_.site().node_of(slot).description.name());
      run.set_allocation(scheduler_.site().node_of(slot).description.tenancy().allocation());
      run.set_slot(scheduler_.site().slots()[slot].description.id());
      *run.mutable_booked() = scheduler_.booking_of(placement.job, rank);
    };
    job.run.emplace().set_started_at(to_millis(now_));
    if (placement.slot) book(*job.run, *placement.slot, 0);
    for (std::size_t rank = 0; const std::size_t slot : placement.mates) book(*job.mates.Add(), slot, ++rank);
    endings_.emplace(now_ + job.runs_for, placement.job);
  }
}

void Lab::pass(Duration time) {
  for (const Time until = now_ + time; now_ < until; plan()) {
    const Time next_end = endings_.empty() ? until : endings_.begin()->first;
    now_ = std::max(now_, std::min({until, next_end, scheduler_.next_pass().value_or(until)}));
    for (; !endings_.empty() && endings_.begin()->first <= now_; endings_.erase(endings_.begin())) {
      scheduler_.end(endings_.begin()->second, now_, true);
    }
  }
}

void Lab::cancel(const std::vector<JobId>& jobs) {
  for (const JobId id : jobs) {
    waiting_.erase(id);
    std::erase_if(endings_, [&](const auto& ending) { return ending.second == id; });
    scheduler_.remove_waiting(id, 1);
    scheduler_.end(id, now_, false);
  }
  plan();
}

void Lab::edit(JobId id, const std::vector<std::pair<std::string, std::string>>& attributes) {
  for (const auto& [name, expression] : attributes) jobs_.at(id).ad.set(name, classad::parse(expression));
  line_up(id, 1);
  plan();
}

void Lab::reconfigure(std::vector<protocol::Node> nodes, protocol::Policy policy,
                      scheduler::Circumstances circumstances) {
  nodes_ = std::move(nodes);
  policy_ = std::move(policy);
  circumstances.node_awaited_since = scheduler_.node_awaited_since();
  scheduler_ = scheduler::Scheduler{policy_, nodes_, scheduler_.remember(now_), std::move(circumstances)};
  for (const JobId id : running())
    scheduler_.add_running(id, job(id).origin, job(id).ad, *job(id).run, now_, job(id).mates);
  for (const JobId id : waiting_) line_up(id, 1);
  plan();
}

std::int64_t Lab::minutes_waited(JobId id) const {
  if (!has_started(id)) return -1;
  return (from_millis(job(id).run->started_at()) - job(id).submitted) / std::chrono::minutes{1};
}

std::string Lab::slot_of(JobId id) const {
  if (!has_started(id)) return "nowhere";
  std::string slots = ads::slot_name(*job(id).run);
  for (const protocol::Run& mate : job(id).mates) slots += ' ' + ads::slot_name(mate);
  return slots;
}

std::vector<JobId> Lab::running() const {
  std::vector<JobId> jobs;
  jobs.reserve(endings_.size());
  for (const auto& [time, id] : endings_) jobs.push_back(id);
  std::ranges::sort(jobs);
  return jobs;
}

std::vector<JobId> Lab::waiting() const { return {waiting_.begin(), waiting_.end()}; }

int Lab::running(const std::string& user) const {
  return static_cast<int>(
      std::ranges::count_if(running(), [&](JobId id) { return job(id).origin.owner == user; }));
}

protocol::Account Lab::account(const std::string& name) const {
  const protocol::SchedulerMemory remembered = scheduler_.remember(now_);
  const auto found = std::ranges::find(remembered.accounts(), name, &protocol::Account::name);
  return found == remembered.accounts().end() ? protocol::Account{} : *found;
}

JobId Lab::reserved() const {
  const auto reservation = scheduler_.remember(now_).reservation();
  return {reservation.set(), reservation.proc()};
}

}  // namespace roost::test

#include "controller/simulated_campus.h"

#include <fmt/core.h>

namespace roost::controller {
namespace {

using namespace std::chrono_literals;
using Listed = protocol::VoyageReport::Listed;
using State = SimulatedCampus::Job::State;

constexpr Duration time_to_start = 2s, time_to_join = 1s, time_to_end = 3s;

}  // namespace

SimulatedCampus::SimulatedCampus(SimulatedCluster& lab) : lab_{lab} {
  lab_.on_tick = [this] { tick(); };
  lab_.on_voyage = [this](const protocol::Voyage& voyage) {
    const Duration begins = under_way_.empty() ? lab_.clock() : under_way_.back().ends_at;
    under_way_.push_back({voyage, lab_.crashes(), begins + conditions.voyage_time});
    ++voyages;
  };
}

protocol::Reply SimulatedCampus::add_outlet(std::uint32_t most, Duration time) {
  protocol::Request request;
  request.mutable_change_outlet()->set_key(std::to_string(++changes_));
  protocol::Outlet& outlet = *request.mutable_change_outlet()->mutable_outlet();
  outlet.set_name("campus");
  outlet.set_most_allocations(most);
  outlet.mutable_shape()->set_cpus(2);
  outlet.mutable_shape()->set_time_ms(time.count());
  outlet.mutable_route()->add_prefix("ssh");
  outlet.mutable_route()->add_environment("PASSWORD=swordfish");
  return lab_.call(request);
}

protocol::Reply SimulatedCampus::change_outlet(protocol::ChangeOutlet::Verb verb, const Asker& asker) {
  protocol::Request request;
  protocol::ChangeOutlet& change = *request.mutable_change_outlet();
  change.set_verb(verb);
  change.set_key(std::to_string(++changes_));
  change.mutable_outlet()->set_owner("ada");
  change.mutable_outlet()->set_name("campus");
  return lab_.call(request, asker);
}

protocol::Overflow SimulatedCampus::overflow(const Asker& asker) {
  protocol::Request request;
  request.set_list_outlets(true);
  return lab_.call(request, asker).overflow();
}

std::size_t SimulatedCampus::count(State state) const {
  return std::ranges::count_if(jobs_, [&](const auto& entry) { return entry.second.state == state; });
}

void SimulatedCampus::kill(const std::string& id) {
  const auto found = jobs_.find(id);
  if (found == jobs_.end() || found->second.state == State::ending) return;
  Job& job = found->second;
  if (job.has_joined) lab_.remove_machine(job.ticket.node());
  job.state = State::ending;
  job.since = lab_.clock();
}

void SimulatedCampus::tick() {
  while (!under_way_.empty() && under_way_.front().ends_at <= lab_.clock()) {
    const UnderWay ended = std::move(under_way_.front());
    under_way_.pop_front();
    const protocol::VoyageReport report = visit(ended.voyage);
    if (ended.crashes == lab_.crashes()) lab_.land(ended.voyage.outlet().tag(), report);
  }
  for (auto& [id, job] : jobs_) live(id, job);
  std::erase_if(jobs_, [this](const auto& entry) {
    return entry.second.state == State::ending && entry.second.since + time_to_end <= lab_.clock();
  });
}

void SimulatedCampus::live(const std::string& id, Job& job) {
  const Duration age = lab_.clock() - job.since;
  if (job.state == State::pending && age >= time_to_start && !conditions.is_full) {
    job.state = State::running;
    job.since = lab_.clock();
    return;
  }
  if (job.state != State::running) return;
  if (age >= Duration{job.ticket.shape().time_ms()}) return kill(id);
  if (!job.has_joined) return age >= time_to_join ? join(id, job) : void();

  const std::string& node = job.ticket.node();
  const bool is_in_touch = !lab_.at(node).is_cut_off;
  if (is_in_touch || lab_.has_work_on(node)) job.last_of_use = lab_.clock();
  const bool is_dismissed = is_in_touch && lab_.controller().member(node) == nullptr;
  if (is_dismissed || lab_.clock() - job.last_of_use > Duration{job.ticket.patience_ms()}) kill(id);
}

void SimulatedCampus::join(const std::string& id, Job& job) {
  protocol::Enrol request;
  request.set_secret(job.ticket.token());
  request.set_name(job.ticket.node());
  request.set_key("key of job " + id);
  if (lab_.enrol(request).has_error()) return kill(id);
  protocol::Node node = test::node(job.ticket.node(), static_cast<int>(job.ticket.shape().cpus()));
  node.mutable_tenancy()->set_ends_at(to_millis(lab_.now() - time_to_join) + job.ticket.shape().time_ms());
  lab_.add_machine(node);
  job.has_joined = true;
  job.last_of_use = lab_.clock();
}

protocol::VoyageReport SimulatedCampus::visit(const protocol::Voyage& voyage) {
  protocol::VoyageReport report;
  if (conditions.is_unreachable) {
    report.set_trouble("no route to host");
    return report;
  }
  for (const std::string& job : voyage.cancels()) kill(job);
  for (const protocol::Ticket& ticket : voyage.submits()) {
    protocol::VoyageReport::Submitted& answer = *report.add_submitted();
    answer.set_allocation(ticket.allocation());
    if (!conditions.refusal.empty()) {
      answer.set_refusal(conditions.refusal);
      continue;
    }
    const std::string id = std::to_string(1000 + ++submits);
    jobs_[id] = {ticket, voyage.outlet().tag(), State::pending,
                 lab_.clock() + conditions.lateness.value_or(0s)};
    conditions.lateness ? answer.set_refusal("timed out") : answer.set_job(id);
  }
  conditions.cannot_list ? report.set_trouble("the queue does not answer")
                         : list(voyage.outlet().tag(), report);
  return report;
}

void SimulatedCampus::list(const std::string& tag, protocol::VoyageReport& report) const {
  report.set_is_whole(true);
  for (const auto& [id, job] : jobs_) {
    if (job.tag != tag || job.since > lab_.clock()) continue;
    Listed& listed = *report.add_listed();
    listed.set_allocation(job.ticket.allocation());
    listed.set_job(id);
    listed.set_state(job.state == State::pending   ? Listed::PENDING
                     : job.state == State::running ? Listed::RUNNING
                                                   : Listed::ENDING);
    if (job.state == State::running) listed.set_ran_ms((lab_.clock() - job.since).count());
  }
}

}  // namespace roost::controller

// A commit takes longer than a short job, and on one machine there are too few slots to share it. So there,
// a job that the store has as waiting is ordered at once, or even left to stand by for a slot. Its order
// carries a warrant, which the keeper keeps with the run until the end is committed. If we die before that,
// our successor makes the same start from the warrant. If the machine dies, so does the run, and the job is
// still waiting.
#include <algorithm>

#include <fmt/core.h>

#include "ads/streams.h"
#include "controller/commands.h"
#include "controller/confinement.h"
#include "controller/controller.h"
#include "controller/interactive.h"
#include "controller/run_life.h"
#include "controller/start_order.h"

namespace roost::controller {
namespace {

using protocol::AgentOrder;

/// A run's record must stay within one page.
constexpr std::size_t largest_warrant = 1000;

protocol::Warrant make_warrant(const Start& start, const protocol::SetInfo& set) {
  protocol::Warrant warrant;
  warrant.set_set(start.job->set());
  warrant.set_proc(start.job->first());
  warrant.set_submitted_at(set.submitted_at());
  *warrant.mutable_run() = start.job->record().run();
  return warrant;
}

bool only_forgets(const AgentOrder& order) { return order.control().verb() == launch::Control::FORGET; }

}  // namespace

bool Controller::may_have_head_start(const Start& start) const {
  const protocol::JobRecord& record = start.job->record();
  const SetId set = start.job->set();
  // Our successor could give the job to a member before it had heard from our keeper.
  if (!members_.all().empty() || !settled_.allows(set, record.run().state().run())) return false;
  // A power cut would hide the start from a job that must not have a second, as with `qsub -r n`.
  const bool may_count_starts = record.run().has_interactive() || patrol_.covers(start.ads->owner(), set);
  return !may_count_starts && record.mates().empty() && record.run().ByteSizeLong() <= largest_warrant;
}

std::vector<AgentOrder> Controller::take_head_starts(Time now) {
  const std::optional<Time> review = sooner(scheduler_.next_pass(), relays_.review_due());
  if (!relays_.empty() && (relays_.is_recalling() || (review && *review <= now) || is_winding_down_))
    return recall_standbys();
  if (relays_.empty()) relays_.last_lent.reset();

  std::vector<AgentOrder> orders;
  for (Start& start : std::exchange(effects_.starts, {})) {
    if (!may_have_head_start(start)) {
      effects_.starts.push_back(std::move(start));
      continue;
    }
    for (AgentOrder& order : orders_for({&start, 1}, now)) {
      const protocol::Warrant warrant = make_warrant(start, *queue_.find_set(start.job->set()));
      order.mutable_start()->set_warrant(warrant.SerializeAsString());
      relays_.seats().push_back({order.start().run(), protocol::first_job(*start.job), now});
      orders.push_back(std::move(order));
      is_ahead_of_store_ = true;
    }
  }
  // A seat at a time, so that the jobs start about in their order.
  for (bool goes_on = !scheduler_.has_changed() && waiting_.being_sorted().empty(); goes_on;) {
    const auto shortest =
        std::ranges::min_element(relays_.seats(), {}, [](const auto& seat) { return seat.standbys.size(); });
    goes_on = shortest != relays_.seats().end() && shortest->standbys.size() < relays_.depth() &&
              lend(*shortest, orders, now);
  }
  if (relays_.empty()) std::erase_if(relays_.seats(), [&](const auto& seat) { return seat.is_old(now); });

  // While the slots are being refilled, nobody waits to hear of the runs that have left them.
  if (!orders.empty() && std::ranges::all_of(effects_.orders, only_forgets))
    patient_orders_ = effects_.orders.size();
  return orders;
}

std::vector<AgentOrder> Controller::recall_standbys() {
  std::vector<AgentOrder> orders;
  if (relays_.begin_recall(advanced_at_)) {
    orders.emplace_back().set_node(options_.host);
    orders.back().mutable_control()->set_verb(launch::Control::RECALL);
  }
  return orders;
}

/// Returns false if no job can stand there.
bool Controller::lend(Relays::Seat& seat, std::vector<AgentOrder>& orders, Time now) try {
  const std::optional<scheduler::Turn> heir = scheduler_.heir_to(seat.job, relays_.last_lent);
  if (!heir || seat.is_old(now) || !settled_.allows(heir->job.set, counters_.next_run)) return false;
  Change change{queue_.job(heir->job), now};
  const auto ads = queue_.ads(heir->job.set);
  const classad::Ad job = ads->ad(heir->job.proc, change.record());
  start_run(change, {run_in_place_of(seat.job, heir->job, job)});
  const Start start{ads, std::make_shared<const protocol::Stretch>(std::move(change.jobs))};
  if (is_interactive(job) || !may_have_head_start(start)) return false;

  protocol::StartRun order = start_order(*ads, *start.job, nodes_.description_of(options_.host), {}, {});
  protocol::Warrant warrant = make_warrant(start, *queue_.find_set(heir->job.set));
  order.set_warrant(warrant.SerializeAsString());
  order.set_after(seat.last_run());
  orders.emplace_back().set_node(options_.host);
  orders.back().mutable_start()->Swap(&order);
  seat.standbys.push_back({std::move(warrant)});
  relays_.last_lent = heir;
  ++counters_.next_run;
  return true;
} catch (const std::exception&) {
  return false;  // It fails with its reason when its turn comes.
}

protocol::Run Controller::run_in_place_of(JobId holder, JobId id, const classad::Ad& job) {
  const protocol::Run& held = queue_.record(holder).run();
  protocol::Run run;
  run.mutable_state()->set_run(counters_.next_run);
  run.set_node(held.node());
  run.set_slot(held.slot());
  run.set_child(held.child());
  *run.mutable_booked() = held.booked();
  run.set_scratch(
      fmt::format("{}_{}", held.scratch().substr(0, held.scratch().rfind('_')), counters_.next_run));
  run.set_transfers_files(ads::transfers_files(job));
  *run.mutable_limits() = limits_for(holder, job, run);
  launch::Confinement& confinement = *run.mutable_confinement() = confinement_of(
      *queue_.ads(id.set), id.proc, queue_.record(id), run, job, nodes_.description_of(held.node()), {});
  *confinement.mutable_cpus() = held.confinement().cpus();
  confinement.set_is_pinned(held.confinement().is_pinned());
  return run;
}

void Controller::honour(protocol::Warrant warrant, Time now) {
  const JobId id{warrant.set(), warrant.proc()};
  std::optional<protocol::Stretch> job = queue_.first_in({id.set, id.proc, id.proc + 1});
  if (!job || queue_.find_set(id.set)->submitted_at() != warrant.submitted_at()) return;
  const protocol::Phase phase = job->record().phase();
  const bool is_known = job->record().run().state().run() >= warrant.run().state().run();
  if (is_known || (phase != protocol::WAITING && phase != protocol::HELD)) return;

  warrant.mutable_run()->set_node(options_.host);  // It may have been renamed since.
  Change change{std::move(*job), from_millis(warrant.run().started_at())};
  start_run(change, {std::move(*warrant.mutable_run())});
  change.now = now;
  // Whoever did that could not know that the job ran.
  if (phase == protocol::HELD) hold(change, change.record().hold());
  apply(std::move(change));
  if (!scheduler_.is_running(id)) tell_scheduler_of_run(queue_.job(id), now);
  is_ahead_of_store_ = true;
}

}  // namespace roost::controller

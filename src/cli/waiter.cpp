#include "cli/waiter.h"

#include <algorithm>
#include <set>

#include <fmt/core.h>

#include "ads/values.h"
#include "ads/wishes.h"
#include "cli/card_state.h"
#include "cli/dag_state.h"
#include "cli/whereabouts.h"
#include "cli/wording.h"
#include "client/cards.h"
#include "client/dags.h"
#include "client/jobs.h"
#include "protocol/phases.h"
#include "term/progress.h"
#include "text/quantities.h"
#include "text/strings.h"

namespace roost::cli {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;
using protocol::Counts;

constexpr Duration redraw_interval = 200ms;
/// Without a bar there is nothing to do between looks for jobs that are stuck.
constexpr Duration first_look = 1s;
constexpr Duration longest_between_looks = 30s;

bool is_standstill(const protocol::Obstacle& obstacle) {
  return obstacle.kind() == protocol::Obstacle::DRAINING || obstacle.kind() == protocol::Obstacle::TROUBLE;
}

class Waiter {
 public:
  Waiter(client::Pool& pool, const Selection& selection, const WaitOptions& options)
      : pool_{pool}, selection_{selection}, options_{options}, total_{selection.job_count()} {}

  bool wait() {
    protocol::Watch watch;
    *watch.mutable_selection() = selection_.message();
    while (true) {
      watch.set_timeout_ms(static_cast<std::uint32_t>(next_pause().count()));
      const Counts left = *watch.mutable_seen() = pool_.watch(watch);
      if (protocol::unfinished(left) == 0) return true;
      if (protocol::active(left) == 0 && !options_.through_holds && !awaits_release(selection_)) return true;
      if (options_.timeout && elapsed() >= *options_.timeout) return false;
      if (elapsed() >= next_look_) look(left);
      if (stalled_looks_ > 1 && !options_.through_holds) return true;
      if (bar_.is_visible() && !draw_dag()) draw(left);
    }
  }

 private:
  Duration elapsed() const { return std::chrono::floor<Duration>(Clock::now() - start_); }

  Duration next_pause() const {
    Duration pause = bar_.is_visible() ? redraw_interval : next_look_ - elapsed();
    if (options_.timeout) pause = std::min(pause, *options_.timeout - elapsed());
    return std::max(pause, 1ms);
  }

  /// Whether the periodic_release of some held job is true, or will be in time.
  bool awaits_release(const Selection& selection) {
    bool awaits = false;
    Jobs jobs{pool_};
    client::for_each_stretch(
        pool_, client::Listing::queue, selection.message(), [&](const protocol::Stretch& some) {
          const protocol::JobRecord& record = some.record();
          // A job that is no longer held has been released since the daemon's answer.
          awaits =
              record.phase() == protocol::HELD
                  ? ads::will_be_released(jobs.make(protocol::first_job(some), record).ad, record, jobs.now())
                  : !protocol::is_finished(record.phase());
          return !awaits;
        });
    return awaits;
  }

  void look(const Counts& left) {
    next_look_ = elapsed() + std::min(elapsed(), longest_between_looks);
    why_waiting_.clear();
    if (left.running() > 0 || left.cancelling() > 0) look_at_machines();
    look_for_obstacles(selection_, left);
    std::uint32_t stalled = 0;
    for (const auto& [id, set] : selection_.sets()) {
      if (!client::is_dag_driver(set)) continue;
      const NodeJobs nodes{pool_, id};
      if (nodes.selection.empty()) continue;
      look_for_obstacles(nodes.selection, nodes.counts);
      if (protocol::active(nodes.counts) == 0 && !awaits_release(nodes.selection) && !is_busy(set)) ++stalled;
    }
    stalled_looks_ = stalled > 0 && stalled == protocol::active(left) ? stalled_looks_ + 1 : 0;
  }

  /// Whether a DAG with only held jobs may yet go on by itself.
  bool is_busy(const protocol::SetInfo& driver) {
    Jobs jobs{pool_};
    const std::optional<DagState> state = DagState::if_known(jobs, driver);
    if (!state) return true;
    for (dag::NodeIndex node = 0; node < state->dag().nodes.size(); ++node) {
      const NodeState its = state->state(node);
      if (its == NodeState::pre_script || its == NodeState::post_script ||
          (its == NodeState::held && state->dag().nodes[node].hold))
        return true;
      if (its == NodeState::running &&
          state->dag().nodes[node].description->kind == dag::Description::Kind::subdag) {
        const Selection inner = Selection::known(pool_, {state->set(node)});
        if (inner.empty() || is_busy(inner.sets().begin()->second)) return true;
      }
    }
    return false;
  }

  /// Says, once each, what would keep us here for ever.
  void look_for_obstacles(const Selection& selection, const Counts& left) {
    if (left.running() > 0) return;
    Jobs jobs{pool_};
    SetId last_set = 0;
    protocol::Selection waiting;
    client::for_each_stretch(
        pool_, client::Listing::queue, selection.message(), [&](const protocol::Stretch& some) {
          const protocol::Phase phase = some.record().phase();
          const bool is_obstacle = phase == (left.waiting() > 0 ? protocol::WAITING : protocol::HELD);
          if (!is_obstacle || std::exchange(last_set, some.set()) == some.set()) return true;
          const JobId id = protocol::first_job(some);
          if (phase == protocol::HELD) {
            say_once(fmt::format("job {} is held: {}", to_string(id), reason_and_remedy(id, some.record())));
          } else {
            client::add_job(waiting, id);
            if (const std::string setback = setback_of(some.record()); !setback.empty())
              say_once(fmt::format("job {} {}", to_string(id), setback));
          }
          return true;
        });
    for (const auto& [id, why] : jobs.explain(waiting)) {
      if (why.never()) {
        say_once(fmt::format("job {} {}", to_string(id), jobs.reason(why)));
      } else if (is_standstill(why.obstacle())) {
        say_once("no job starts for now: " + jobs.reason(why));
      } else if (why.obstacle().kind() == protocol::Obstacle::GPU_TROUBLE) {
        say_once(jobs.reason(why));
      } else if (why_waiting_.empty()) {
        why_waiting_ = jobs.reason(why);
      }
    }
  }

  /// Tells of one job of a set for each kind of warning, since its siblings will do as it does.
  void look_at_machines() {
    if (!may_have_warnings_) return;
    const protocol::PoolInfo info = pool_.describe();
    may_have_warnings_ = client::has_real_cards(info) || client::is_cluster(info);
    const protocol::RangeSet ours{selection_.message()};
    for (const protocol::PoolInfo::NodeStatus& machine : info.nodes()) {
      for (const protocol::Stretch& job : machine.runs()) {
        if (ours.overlap(protocol::range_of(job)).empty()) continue;
        if (!client::is_in_contact(machine) && cut_off_sets_.insert(job.set()).second)
          say_once(fmt::format("job {}: {}", to_string(protocol::first_job(job)),
                               contact_warning(job.record(), machine, client::time_in(info))));
        if (!has_gpu_warning(job.record())) continue;
        const protocol::GpuWatch& watch = job.record().run().gpus();
        const bool tells_idle = watch.is_idle() && idle_sets_.insert(job.set()).second;
        const bool tells_wrong = !watch.wrong_card().empty() && straying_sets_.insert(job.set()).second;
        if (tells_idle || tells_wrong)
          say_once(fmt::format("job {}: {}", to_string(protocol::first_job(job)),
                               gpu_warning(job.record(), info)));
      }
    }
  }

  void say_once(const std::string& message) {
    if (!said_.insert(message).second) return;
    bar_.clear();
    note(message);
  }

  /// Returns false unless the selection is one DAG whose driver has counted its nodes.
  bool draw_dag() {
    const protocol::SetInfo& set = selection_.sets().begin()->second;
    if (total_ != 1 || !client::is_dag_driver(set)) return false;
    const Job driver = Jobs{pool_}.fetch({set.id(), 0});
    const auto nodes = ads::integer_of(driver.ad, "DAG_NodesTotal");
    if (nodes.value_or(0) <= 0) return false;
    Counts counts = NodeJobs{pool_, set.id()}.counts;
    counts.set_failed(static_cast<std::uint32_t>(ads::integer_of(driver.ad, "DAG_NodesFailed").value_or(0)));
    bar_.show(ads::integer_of(driver.ad, "DAG_NodesDone").value_or(0), *nodes, describe(counts));
    return true;
  }

  void draw(Counts left) {
    const std::uint64_t done = total_ - protocol::unfinished(left);
    if (!first_drawn_) first_drawn_ = {done, elapsed()};
    if (done != done_ && selection_.has_whole_sets()) failed_ = Jobs{pool_}.count(selection_).failed();
    if (std::exchange(done_, done) != done) last_finish_ = elapsed();

    const std::string outlook = left.running() == 0 && left.waiting() > 0 ? why_waiting_ : time_left(left);
    left.set_failed(failed_);
    bar_.show(static_cast<std::int64_t>(done), static_cast<std::int64_t>(total_),
              describe(left) + (outlook.empty() ? "" : "; " + outlook));
  }

  /// From the rate so far, once a whole round of jobs has been seen to finish.
  std::string time_left(const Counts& left) const {
    const auto [done_at_first, first_time] = *first_drawn_;
    const std::uint64_t seen = done_ - std::min(done_, done_at_first);
    if (seen < std::max(left.running(), 2U) || left.waiting() == 0) return "";
    const auto each = std::chrono::duration<double>{last_finish_ - first_time} / static_cast<double>(seen);
    const auto estimate = each * protocol::active(left) - (elapsed() - last_finish_);
    if (estimate < 1s) return "";
    return fmt::format("about {} left",
                       text::format_duration(std::chrono::round<std::chrono::seconds>(estimate)));
  }

  client::Pool& pool_;
  const Selection& selection_;
  WaitOptions options_;
  std::uint64_t total_;
  Clock::time_point start_ = Clock::now();

  Duration next_look_ = first_look;
  /// Looks in a row at which all that is left were DAGs with only held jobs. One may fall between two nodes.
  int stalled_looks_ = 0;
  std::set<std::string> said_;
  std::string why_waiting_;
  bool may_have_warnings_ = true;
  std::set<SetId> idle_sets_, straying_sets_, cut_off_sets_;

  term::ProgressBar bar_;
  std::optional<std::pair<std::uint64_t, Duration>> first_drawn_;
  std::uint64_t done_ = 0;
  std::uint32_t failed_ = 0;
  Duration last_finish_{};
};

}  // namespace

bool await_jobs(client::Pool& pool, const Selection& selection, const WaitOptions& options) {
  return Waiter{pool, selection, options}.wait();
}

}  // namespace roost::cli

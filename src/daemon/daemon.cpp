#include "daemon/daemon.h"

#include <malloc.h>
#include <unistd.h>

#include <algorithm>
#include <stdexcept>

#include "daemon/backup.h"
#include "daemon/journal.h"
#include "daemon/own_address.h"
#include "os/identity.h"
#include "os/random.h"

namespace roost::daemon {
namespace {

using namespace std::chrono_literals;

/// After a batch of this many rows, memory is worth giving back to the system.
constexpr std::size_t large_batch = 1000;
/// After this, the system pool serves without its keeper.
constexpr Duration patience_with_keeper = 2s;
/// A full disk is looked at this often. One that fills again at once is given longer, since each try reads
/// the whole queue.
constexpr Duration glance = 1s, longest_room_pause = 30s;

}  // namespace

Daemon::Daemon(Parts parts)
    : loop_{parts.loop},
      home_{parts.home},
      journal_{parts.journal},
      listen_{parts.configured.listen},
      options_{.host = parts.configured.node.name(),
               .pid = ::getpid(),
               .policy = std::move(parts.configured.policy),
               .is_shared = home_.is_shared(),
               .owner = home_.is_shared() ? "" : os::current_account().name,
               .random_bytes = os::random_bytes},
      on_ready_{std::move(parts.on_ready)},
      alarm_{loop_, [this] { turn(); }},
      keeper_patience_{loop_, [this] { open_doors(); }},
      logs_{{.loop = loop_,
             .start_worker = std::bind_front(&Hub::start_log_worker, &hub_),
             .on_news = [this] { plan_turn(); },
             .is_in_reach = std::bind_front(&Hub::can_write_logs, &hub_)},
            home_.is_shared(),
            parts.store.outbox_users()},
      clients_{loop_,
               home_,
               options_.policy,
               logs_,
               {.on_work = [this] { plan_turn(); },
                .on_request = std::bind_front(&Daemon::take_request, this),
                .on_hang_up = std::bind_front(&Daemon::forget, this)}},
      keeper_{loop_,
              home_,
              with_address(parts.configured.node, listen_),
              parts.journal,
              [this](const auto& report) { take_report(report); },
              [this] { controller_->on_disconnect(keeper_.node().name(), current_time()); }},
      leases_{loop_, home_.lease()},
      upkeep_{{.lookout = {.loop = loop_,
                           .home = home_,
                           .journal = parts.journal,
                           .watcher = std::move(parts.watcher),
                           .roster = std::move(parts.roster),
                           .on_sighting = std::bind_front(&Daemon::take_sighting, this)},
               .on_settings = std::bind_front(&Daemon::take_settings, this),
               .on_growth = std::bind_front(&Daemon::adopt, this)},
              parts.configured},
      hub_{{.loop = loop_,
            .home = home_,
            .journal = journal_,
            .options = options_,
            .controller = controller_,
            .node = keeper_.node(),
            .clients = clients_,
            .logs = logs_,
            .on_work = [this] { plan_turn(); }}},
      voyages_{{.loop = loop_,
                .home = home_,
                .journal = journal_,
                .node = keeper_.node(),
                .entrance = hub_.entrance(),
                .on_report = std::bind_front(&Daemon::take_voyage, this)}},
      committer_{loop_, parts.store, options_.host, [this](Batch& batch) { act_on(batch); }} {
  start_controller(std::move(parts.stock));
  remove_backup_files(home_);
  if (home_.is_shared()) keeper_patience_.set(current_time() + patience_with_keeper);
}

void Daemon::start_controller(Stock stock) {
  const Time now = current_time();
  options_.trouble = std::move(stock.trouble);
  options_.has_ballast = stock.has_ballast;
  departure_ = std::move(stock.departure);
  controller_.emplace(options_, std::move(stock.recovered), now);
  controller_->expect_node(keeper_.node());
  if (is_stopping_) controller_->wind_down(now);
  is_untidy_ = true;
  if (departure_) return hub_.redirect_to(departure_->address());
  if (!is_frozen()) return;
  const bool is_relapse = now < room_due_ + 2 * glance;
  room_pause_ = is_relapse ? std::min(2 * room_pause_, longest_room_pause) : glance;
  room_due_ = now + room_pause_;
}

void Daemon::replace_controller(Stock stock) {
  for (protocol::AgentOrder& order : controller_->recall_standbys()) keeper_.send(std::move(order));
  start_controller(std::move(stock));
  sequels_.clear();
  voyages_.abandon_all();
  backups_.clear();
  clients_.ask_again();
  if (departure_) {
    note(options_.trouble);
    return follow_pool();
  }
  hub_.start_over();
  if (is_frozen())
    return report_failure(options_.trouble +
                          ", so changes are refused and no job starts until there is room");
  note("the store's disk has room again");
  upkeep_.look_at_scratch();
  keeper_.start_over();
}

void Daemon::open_doors() {
  if (!on_ready_ || is_stopping_) return;
  clients_.listen();
  std::exchange(on_ready_, nullptr)();
  if (is_frozen()) report_failure(options_.trouble);
  hub_.open(listen_);
  follow_pool();
  plan_turn();
}

void Daemon::take_report(const protocol::AgentReport& report) {
  if (!is_frozen()) controller_->on_report(report, current_time());
  if (is_frozen() && report.has_node()) controller_->expect_node(report.node());
  upkeep_.lookout().note_runs(report, keeper_.pid());
  if (!departure_) leases_.take(report);
  if (report.has_node()) {
    logs_.try_again();
    awaits_look_ = true;
    upkeep_.lookout().after_look([this] {
      awaits_look_ = false;
      plan_turn();
    });
  }
  plan_turn();
  open_doors();  // Only now do we know what became of the runs while no daemon was here.
}

void Daemon::take_sighting(const protocol::Sighting& sighting) {
  if (is_frozen() || is_stopping_) return;
  protocol::AgentReport report;
  report.set_from(keeper_.node().name());
  *report.mutable_sighting() = sighting;
  controller_->on_report(report, current_time());
  plan_turn();
}

void Daemon::take_voyage(const std::string& tag, const protocol::VoyageReport& report) {
  controller_->on_voyage(tag, report, current_time());
  plan_turn();
}

/// Events that are ready together share one turn, and so one commit.
void Daemon::plan_turn() {
  if (std::exchange(turn_is_planned_, true)) return;
  loop_.post([this] {
    turn_is_planned_ = false;
    turn();
  });
}

void Daemon::turn() {
  if (awaits_look_ && !is_stopping_) return;
  clients_.serve();
  const Time now = current_time();
  room_due_ = std::min(room_due_, now + longest_room_pause);  // The calendar may step back.
  std::optional<Time> next = controller_->advance(now);
  give_head_starts(now);
  next = sooner(next, controller_->standbys_due());
  upkeep_.lookout().set_busy(controller_->has_work());
  if (!committer_.is_busy()) {
    clients_.end_orphans();
    const std::optional<Time> due = controller_->effects_due();
    const bool is_due =
        (due && (*due <= now || is_stopping_)) || logs_.want_pages() || (!is_stopping_ && has_chores(now));
    const bool have_workers_left = !is_due && is_stopping_ && logs_.wind_up();
    const bool backup_needs_commit = !backups_.empty() && controller_->is_ahead_of_store();
    if (!backups_.empty() && !backup_needs_commit && !(controller_->has_standbys() && keeper_.is_greeted())) {
      Batch batch{.backup = std::move(backups_.front())};
      backups_.pop_front();
      is_backing_up_ = true;
      committer_.commit(std::move(batch), [] {});
    } else if (is_due || backup_needs_commit || (have_workers_left && logs_.have_marks() && !is_frozen())) {
      commit(now);
    } else if (!is_stopping_) {
      next = sooner(next, is_frozen() ? room_due() : due);
    } else if (have_workers_left) {
      std::optional<protocol::Reply> farewell;
      if (stops_for_good_) farewell.emplace().set_stopping(true);
      clients_.say_farewell(farewell);
      return loop_.stop();
    }
  }
  alarm_.set(sooner(next, clients_.release_answers(now)));
}

/// A backup must know of every run, since it may be this controller's last word.
void Daemon::give_head_starts(Time now) {
  for (protocol::AgentOrder& order : backup_files_.empty() && !is_backing_up_
                                         ? controller_->take_head_starts(now)
                                         : controller_->recall_standbys())
    keeper_.send_later(std::move(order));
  keeper_.flush();
}

std::optional<Time> Daemon::room_due() const {
  return is_frozen() && !departure_ ? std::optional{room_due_} : std::nullopt;
}

bool Daemon::has_chores(Time now) const {
  return is_frozen() ? room_due() && room_due_ <= now : is_untidy_ || logs_.have_marks();
}

void Daemon::commit(Time now) {
  Batch batch{.effects = controller_->take_effects(),
              .keeper_connection = keeper_.connection(),
              .greetings = hub_.agents().greetings(),
              .most_history_jobs = options_.policy.max_history_jobs(),
              .may_write = !is_frozen(),
              .looks_for_room = room_due() && room_due_ <= now && !is_stopping_,
              .tidies = !is_frozen() && std::exchange(is_untidy_, false)};
  if (batch.looks_for_room) room_due_ = now + glance;
  logs_.prepare(batch, batch.may_write);
  const std::vector<controller::Start> starts = std::exchange(batch.effects.starts, {});
  committer_.commit(std::move(batch), [&] { start_orders_ = controller_->orders_for(starts, now); });
}

/// What is in memory is ahead of the disk now. The next daemon starts from the disk, and nothing was
/// promised.
void Daemon::die_of(const std::exception_ptr& failure) try {
  std::rethrow_exception(failure);
} catch (const std::exception& error) {
  protocol::Reply farewell;
  farewell.set_error(error.what());
  clients_.say_farewell(farewell);
  throw;
}

void Daemon::act_on(Batch& batch) {
  if (batch.failure) die_of(batch.failure);
  is_backing_up_ = false;
  if (batch.backup) finish_backup(*batch.backup);
  if (batch.stock) replace_controller(std::move(*batch.stock));
  if (batch.backup || batch.stock) return plan_turn();
  const Time now = current_time();
  controller::Effects& effects = batch.effects;
  controller_->on_commit();
  give_orders(batch);
  if (effects.changes.size() >= large_batch) loop_.post([] { ::malloc_trim(0); });
  for (const std::string& line : effects.journal_lines) note(line);
  is_untidy_ |= batch.tidies;
  logs_.take(batch, now);
  for (controller::Answer& answer : effects.answers) pass_on(std::move(answer), now);
  for (const std::string& node : effects.nodes_given_up) hub_.give_up(node);
  for (const auto& voyage : effects.voyages) voyages_.begin(*voyage);
  controller_->on_outcomes(effects.outcomes_wanted, batch.outcomes);
  for (const auto& [retry, sets] : batch.recalls) controller_->on_recalled(retry, sets, now);
  plan_turn();
}

void Daemon::give_orders(Batch& batch) {
  const auto give = [&](protocol::AgentOrder& order) {
    if (order.node() != options_.host) {
      hub_.agents().order(std::move(order), batch.greetings);
    } else if (batch.keeper_connection == keeper_.connection()) {
      keeper_.send_later(std::move(order));
    }
  };
  std::ranges::for_each(std::exchange(start_orders_, {}), give);
  std::ranges::for_each(batch.effects.orders, give);
  keeper_.flush();
  hub_.agents().flush();
  hub_.agents().set_busy(controller_->has_work());
}

void Daemon::stop(bool for_good) {
  // The system pool is stopped only to be started again, as far as a command that is waiting can tell.
  stops_for_good_ |= for_good && !home_.is_shared();
  is_stopping_ = true;
  clients_.close_doors();
  hub_.close();
  keeper_.close();
  controller_->wind_down(current_time());
  plan_turn();
}

}  // namespace roost::daemon

#include "daemon/daemon.h"

#include <malloc.h>

#include <stdexcept>

#include "agent/node.h"
#include "daemon/configured.h"
#include "daemon/journal.h"

namespace roost::daemon {
namespace {

using controller::Caller;

/// After a batch of this many rows, memory is worth giving back to the system.
constexpr std::size_t large_batch = 1000;

}  // namespace

Daemon::Daemon(Parts parts)
    : loop_{parts.loop},
      home_{parts.home},
      controller_{parts.controller},
      owner_{std::move(parts.owner)},
      on_ready_{std::move(parts.on_ready)},
      alarm_{loop_, [this] { turn(); }},
      logs_{loop_, home_, parts.journal,
            [this](std::span<const protocol::LogMark> marks) {
              controller_.on_logs_synced(marks, current_time());
              plan_turn();
            }},
      clients_{loop_,
               logs_,
               {.on_request = [this](Caller caller,
                                     protocol::Request request) { take_request(caller, std::move(request)); },
                .on_hang_up = [this](Caller caller) { controller_.on_hang_up(caller); }}},
      keeper_{loop_,
              home_,
              std::move(parts.node),
              parts.journal,
              [this](const auto& report) { take_report(report); },
              [this] { controller_.on_disconnect(keeper_.node().name(), current_time()); }},
      committer_{loop_, parts.store, [this](Batch& batch) { act_on(batch); }} {}

void Daemon::take_request(Caller caller, protocol::Request request) {
  if (request.has_describe_pool()) controller_.on_load(keeper_.node().name(), agent::load_average());
  if (request.has_reconfigure()) {
    clients_.answer({caller, reconfigure()});
  } else {
    controller_.on_request(caller, owner_, std::move(request), current_time());
  }
  plan_turn();
}

protocol::Reply Daemon::reconfigure() {
  protocol::Reply reply;
  try {
    Configured fresh = configure(home_, from_millis(keeper_.node().up_since()));
    keeper_.set_node(fresh.node);
    controller_.reconfigure(std::move(fresh.policy), std::move(fresh.node), current_time());
    note("read roost.conf again\n" + fresh.warnings);
    reply.mutable_reconfigured()->set_warnings(std::move(fresh.warnings));
  } catch (const std::exception& error) {
    reply.set_error(error.what());
  }
  return reply;
}

void Daemon::take_report(const protocol::AgentReport& report) {
  controller_.on_report(report, current_time());
  plan_turn();
  // Only now do we know what became of the runs while no daemon was here.
  if (const Callback on_ready = std::exchange(on_ready_, nullptr)) {
    clients_.listen(home_.daemon_socket());
    on_ready();
  }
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
  const Time now = current_time();
  std::optional<Time> next = controller_.advance(now);
  if (!committer_.is_busy()) {
    const std::optional<Time> due = controller_.effects_due();
    if ((due && (*due <= now || is_stopping_)) || logs_.wants_outbox(false)) {
      commit();
    } else if (is_stopping_ && logs_.wind_up()) {
      std::optional<protocol::Reply> farewell;
      if (stops_for_good_) farewell.emplace().set_stopping(true);
      clients_.say_farewell(farewell);
      return loop_.stop();
    } else {
      next = sooner(next, due);
    }
  }
  alarm_.set(sooner(next, clients_.release_answers(now)));
}

void Daemon::commit() {
  Batch batch{.effects = controller_.take_effects(), .keeper_connection = keeper_.connection()};
  batch.wants_outbox = logs_.wants_outbox(!batch.effects.changes.log_entries.empty());
  committer_.commit(std::move(batch));
}

void Daemon::act_on(Batch& batch) {
  if (batch.failure) {
    // What is in memory is ahead of the disk now. The next daemon starts from the disk, and nothing was
    // promised.
    protocol::Reply farewell;
    farewell.set_error(*batch.failure);
    clients_.say_farewell(farewell);
    throw std::runtime_error{*batch.failure};
  }
  const Time now = current_time();
  controller::Effects& effects = batch.effects;
  if (batch.keeper_connection == keeper_.connection()) {
    for (protocol::AgentOrder& order : effects.orders) keeper_.send(std::move(order));
  }
  if (effects.changes.size() >= large_batch) loop_.post([] { ::malloc_trim(0); });
  if (batch.wants_outbox) {
    logs_.start(batch.outbox, now);
  } else {
    logs_.send(std::move(effects.changes.log_entries), now);
  }
  for (controller::Answer& answer : effects.answers) clients_.answer(std::move(answer));
  controller_.on_outcomes(effects.outcomes_wanted, batch.outcomes);
  for (const auto& [caller, request, sets] : batch.recalls)
    controller_.on_recalled(caller, request, sets, now);
  plan_turn();
}

void Daemon::stop(bool for_good) {
  stops_for_good_ |= for_good;
  is_stopping_ = true;
  clients_.close_doors();
  keeper_.close();
  controller_.wind_down(current_time());
  plan_turn();
}

}  // namespace roost::daemon

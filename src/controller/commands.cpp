#include "controller/commands.h"

#include <algorithm>

#include "ads/gangs.h"
#include "controller/shorten.h"
#include "protocol/phases.h"
#include "text/strings.h"

namespace roost::controller {
namespace {

using launch::Control;

bool is_on_a_machine(protocol::Phase phase) {
  return phase == protocol::RUNNING || phase == protocol::SUSPENDED;
}

void stop_run(Change& change, Stop stop) {
  if (!protocol::has_live_run(change.record())) return;
  protocol::Run& run = change.run();
  if (run.has_stop_order() && !stop.at_once) return;
  if (!run.has_stop_order() && stop.logs_eviction) run.add_after_stop()->mutable_evicted();
  change.order_stop(stop.at_once ? Control::KILL : Control::STOP, stop.signal);
}

void set_in(google::protobuf::RepeatedPtrField<protocol::Attribute>& overlay,
            const protocol::Attribute& attribute) {
  const auto earlier = std::find_if(overlay.begin(), overlay.end(), [&](const protocol::Attribute& other) {
    return text::equal_ignoring_case(other.name(), attribute.name());
  });
  (earlier == overlay.end() ? *overlay.Add() : *earlier) = attribute;
}

}  // namespace

protocol::Hold make_hold(HoldCode code, std::string reason, int subcode) {
  protocol::Hold hold;
  hold.set_code(static_cast<int>(code));
  hold.set_subcode(subcode);
  hold.set_reason(shorten(std::move(reason)));
  return hold;
}

bool hold(Change& change, protocol::Hold why, Stop stop) {
  if (change.phase() != protocol::WAITING && !is_on_a_machine(change.phase())) return false;
  stop_run(change, stop);
  change.enter(protocol::HELD);
  *change.log_after_run().mutable_held() = why;
  protocol::JobRecord& record = change.record();
  *record.mutable_hold() = std::move(why);
  record.set_holds(record.holds() + 1);
  record.clear_release_reason();
  return true;
}

bool release(Change& change, const std::string& reason) {
  if (change.phase() != protocol::HELD) return false;
  change.enter(protocol::WAITING);
  change.record().set_release_reason(reason);
  change.record().clear_lost_in_a_row();
  change.record().clear_failed_on();
  change.log_after_run().set_released(reason);
  return true;
}

bool cancel(Change& change, const std::string& reason, Stop stop) {
  if (protocol::is_finished(change.phase())) return dismiss(change);
  if (change.phase() == protocol::CANCELLING && !stop.at_once) return false;
  stop_run(change, stop);
  if (change.phase() == protocol::CANCELLING) return true;
  change.enter(protocol::has_live_run(change.record()) ? protocol::CANCELLING : protocol::CANCELLED);
  change.record().set_remove_reason(reason);
  change.log_after_run().set_aborted(reason);
  return true;
}

bool vacate(Change& change, Stop stop) {
  if (!is_on_a_machine(change.phase())) return false;
  stop_run(change, stop);
  change.enter(protocol::WAITING);
  return true;
}

bool send_signal(Change& change, int signal) {
  if (!is_on_a_machine(change.phase())) return false;
  change.order(0, Control::SIGNAL, signal);
  return true;
}

bool suspend(Change& change) {
  if (change.phase() != protocol::RUNNING) return false;
  change.enter(protocol::SUSPENDED);
  change.record().set_suspensions(change.record().suspensions() + 1);
  change.order(Control::SUSPEND);
  change.log(change.now).set_suspended(std::max(ads::usage_of(change.record()).processes(), 1U));
  return true;
}

bool resume(Change& change) {
  if (change.phase() != protocol::SUSPENDED) return false;
  change.enter(protocol::RUNNING);
  change.order(Control::CONTINUE);
  change.log(change.now).set_unsuspended(true);
  return true;
}

bool dismiss(Change& change) {
  if (!change.record().kept_in_queue()) return false;
  change.record().clear_kept_in_queue();
  return true;
}

bool retry(Change& change) {
  if (!protocol::is_finished(change.phase())) return false;
  change.enter(protocol::WAITING);
  protocol::JobRecord& record = change.record();
  record.clear_kept_in_queue();
  record.clear_completions();  // So that max_retries counts afresh.
  record.clear_exit();
  record.clear_failed_on();
  record.clear_remove_reason();
  change.log(change.now).mutable_submitted();  // So that readers of the log wait for it again.
  return true;
}

void edit(Change& change, const google::protobuf::RepeatedPtrField<protocol::Attribute>& edits) {
  for (const protocol::Attribute& attribute : edits) edit(change, attribute);
}

void edit(Change& change, const protocol::Attribute& attribute) {
  auto& overlay = *change.record().mutable_edits();
  if (protocol::has_live_run(change.record()) && !change.run().has_edits_at_start())
    *change.run().mutable_edits_at_start()->mutable_attributes() = overlay;
  set_in(overlay, attribute);
}

void edit_as_at_start(Change& change, const protocol::Attribute& attribute) {
  set_in(*change.run().mutable_edits_at_start()->mutable_attributes(), attribute);
}

}  // namespace roost::controller

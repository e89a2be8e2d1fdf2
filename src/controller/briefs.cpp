// Who may call whom. The worker that answers a call trusts what is decided here, and not the caller.
#include <algorithm>

#include <fmt/core.h>

#include "controller/controller.h"
#include "controller/shorten.h"
#include "controller/start_order.h"
#include "text/printable.h"

namespace roost::controller {
namespace {

using launch::RunState;
using protocol::Brief;
using protocol::Call;

Brief brief_of(const Call& call, const std::string& node, const std::string& user) {
  Brief brief;
  brief.set_purpose(call.purpose());
  brief.set_node(node);
  brief.set_user(user);
  return brief;
}

Brief brief_for_shell(const Call& call, JobId id, const protocol::JobRecord& record, const std::string& owner,
                      const protocol::Run& caller) {
  for (const protocol::Run* mate : runs_of(record)) {
    if (mate->node() != call.node() || has_ended(*mate)) continue;
    if (caller.allocation() != 0 && mate->allocation() != caller.allocation()) continue;
    Brief brief = brief_of(call, mate->node(), owner);
    brief.set_scratch(mate->scratch());
    return brief;
  }
  throw Refusal{
      fmt::format("job {} has no slot on '{}'", to_string(id), text::printable(shorten(call.node())))};
}

}  // namespace

Brief Controller::brief_for(const Asker& asker, const Call& call) {
  const std::string& from = asker.node.empty() ? options_.host : asker.node;
  const bool is_from_a_run = call.purpose() == Call::FILES || call.purpose() == Call::SHELL;
  if (!is_from_a_run && call.purpose() != Call::OUTPUT && call.purpose() != Call::TERMINAL)
    throw Refusal{"only the controller makes calls of that kind"};
  if (!is_from_a_run) require_voice(asker);
  if (call.purpose() == Call::OUTPUT && call.run() == 0) {
    // Its set may be in the history. So there is no plan, and the callers read what they could read there.
    if (!asker.may_run_jobs) throw Refusal{fmt::format("{} is a system account", asker.name)};
    protocol::SetInfo set;
    set.set_host(call.node());
    return brief_of(call, submit_host(set), asker.name);
  }

  const protocol::Run* run = find_run(RunId{call.run()});
  if (run == nullptr || has_ended(*run) || (is_from_a_run && run->node() != from))
    throw Refusal{fmt::format("run {} is over, or is not one that {} may call for", call.run(), from)};
  const JobId id = live_runs_.job_of(RunId{call.run()}).value();
  const protocol::SetInfo& set = *queue_.find_set(id.set);
  // An allocation has only its owner's runs, and their account there may have another name.
  const bool is_owner = asker.name == set.owner() || (is_from_a_run && run->allocation() != 0);
  if (call.purpose() == Call::OUTPUT ? !asker.speaks_for(set.owner()) : !is_owner)
    throw Refusal{fmt::format("job {} is {}'s", to_string(id), text::printable(set.owner()))};
  const protocol::JobRecord& record = queue_.record(id);
  if (call.purpose() == Call::SHELL) return brief_for_shell(call, id, record, set.owner(), *run);

  Brief brief = brief_of(call, is_from_a_run ? submit_host(set) : run->node(), set.owner());
  if (call.purpose() == Call::TERMINAL) {
    if (!run->has_interactive()) order(run->node(), RunId{call.run()}, launch::Control::OPEN_TERMINAL);
    brief.set_scratch(run->scratch());
    return brief;
  }
  try {
    *brief.mutable_transfer() =
        plan_for_call(*queue_.ads(id.set), queue_.job(id), nodes_.description_of(run->node()),
                      gang_view(record, run->rank()));
  } catch (const std::exception& error) {
    throw Refusal{error.what()};
  }
  if (call.purpose() == Call::OUTPUT) {
    brief.set_scratch(run->scratch());
    return brief;
  }
  // Nothing else ends a run that waits to deliver its files.
  if (record.phase() == protocol::CANCELLING && brief.node() != options_.host &&
      !nodes_.find(brief.node())->is_connected)
    throw Refusal{fmt::format("job {} is cancelled, and {} is out of contact", to_string(id), brief.node())};
  const auto is_sibling_staging_in = [&](RunId other) {
    return other != RunId{call.run()} && live_runs_.job_of(other).value().set == id.set &&
           find_run(other)->state().stage() == RunState::STAGING_IN;
  };
  brief.mutable_transfer()->set_inputs_recur(set.counts().waiting() + set.counts().held() > 0 ||
                                             std::ranges::any_of(live_runs_.on(from), is_sibling_staging_in));
  return brief;
}

}  // namespace roost::controller

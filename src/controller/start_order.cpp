#include "controller/start_order.h"

#include <sys/resource.h>

#include <algorithm>
#include <stdexcept>

#include <fmt/core.h>

#include "ads/gangs.h"
#include "ads/slot_ads.h"
#include "ads/streams.h"
#include "ads/values.h"
#include "classad/effort.h"
#include "classad/formats.h"
#include "controller/environment.h"
#include "controller/gang_order.h"
#include "controller/interactive.h"
#include "controller/run_variables.h"
#include "controller/slot_macros.h"
#include "controller/transfer_plan.h"
#include "protocol/staging.h"
#include "submit/limits.h"
#include "submit/words.h"
#include "text/strings.h"

namespace roost::controller {
namespace {

launch::ProcessState process_state(const classad::Ad& job, launch::ProcessState submitters) {
  const auto core_size = ads::integer_of(job, "CoreSize");
  for (launch::ProcessState::Limit& limit : *submitters.mutable_limits()) {
    if (core_size && limit.resource() == RLIMIT_CORE) {
      limit.set_soft(std::min(static_cast<std::uint64_t>(*core_size), limit.hard()));  // -1 is no limit.
    }
  }
  return submitters;
}

void use_spools(launch::Program& program, const protocol::TransferPlan& plan) {
  using enum protocol::Stream;
  if (!plan.input().empty()) program.set_input(spool_of(plan, input));
  if (!plan.output().empty()) program.set_output(spool_of(plan, output));
  if (!plan.error().empty()) program.set_error(spool_of(plan, error));
}

/// The record is not copied whole, since a gang has as many orders as mates.
classad::Ad slot_ad(const protocol::Node& node, const protocol::Stretch& job, const protocol::Run& run,
                    const std::string& owner) {
  if (&run == &job.record().run()) return ads::claimed_slot_ad(node, job, owner);
  protocol::Stretch alone;
  alone.set_set(job.set());
  alone.set_first(job.first());
  alone.mutable_record()->set_phase(job.record().phase());
  alone.mutable_record()->set_phase_since(job.record().phase_since());
  *alone.mutable_record()->mutable_run() = run;
  return ads::claimed_slot_ad(node, alone, owner);
}

/// Puts one run into words.
class Wording {
 public:
  Wording(const ads::JobAds& ads, const protocol::Stretch& job, const protocol::Node& node,
          const GangView& gang)
      : ads_{ads},
        job_{job},
        node_{node},
        gang_{gang},
        run_{ads::run_of(job.record(), static_cast<int>(gang.rank))},
        ad_{ads.ad(job.first(), job.record())},
        slot_{slot_ad(node, job, run_, ads.owner())} {
    if (ad_.find(ads::submit_error) != nullptr)
      throw std::runtime_error{ads::string_of(ad_, ads::submit_error)};
    fill_in_node(ad_, gang);
    // A command line that was given as words has no macros in it, unless it says so.
    if (!ads.submission().has_command_line()) {
      expand_slot_macros(ad_, slot_, from_millis(run_.started_at()));
    } else if (is_set("ExpandsSlotMacros")) {
      expand_slot_macros_in_output(ad_, slot_, from_millis(run_.started_at()));
    }
  }

  protocol::StartRun order(std::string_view submit_host) const {
    protocol::StartRun order;
    order.set_run(run_.state().run());
    order.set_scratch(run_.scratch());
    *order.mutable_limits() = run_.limits();
    order.set_user(ads_.owner());
    *order.mutable_confinement() = run_.confinement();
    order.set_job_ad(classad::to_long_form(ad_));
    order.set_machine_ad(classad::to_long_form(slot_));

    if (submit_host.empty() || submit_host == node_.name()) {
      if (run_.transfers_files()) *order.mutable_transfer() = file_plan();
      *order.mutable_program() =
          program(order.has_transfer() ? &order.transfer() : nullptr, Setting::at_home);
    } else {
      protocol::TransferPlan& plan = *order.mutable_transfer_apart() = plan_apart();
      plan.set_host(std::string{submit_host});
      *order.mutable_program() = program(nullptr, Setting::away);
      *order.mutable_program_apart() =
          plan.stays_in_place() ? order.program() : program(&plan, Setting::apart);
      use_spools(*order.mutable_program_apart(), plan);
    }
    if (!line().interpreter().empty() && !only_takes_ranks()) add_script(order);
    join_gang(order, ad_, job_, line(), node_, gang_);
    if (run_.has_interactive()) put_under_terminal(order, run_.interactive(), node_);
    if (allowance_.is_spent()) {
      throw std::runtime_error{fmt::format("its expressions take more than the limit of {} steps to evaluate",
                                           submit::max_job_steps)};
    }
    return order;
  }

  protocol::TransferPlan plan_apart() const {
    const bool is_command_line = ads_.submission().has_command_line() && !ads::transfers_files(ad_);
    protocol::TransferPlan plan = is_command_line ? command_line_plan(ad_, run_.scratch()) : file_plan();
    plan.set_run(run_.state().run());
    plan.set_set(job_.set());
    plan.set_submitted_at(ads::integer_of(ad_, "QDate").value_or(0));
    plan.set_always_moves(run_.transfers_files());
    plan.set_stays_in_place(text::equal_ignoring_case(ads::string_of(ad_, "ShouldTransferFiles"), "NO"));
    plan.set_keep_earlier_output(keeps_earlier_output());
    if (!only_takes_ranks()) add_streams(plan, ad_);
    return plan;
  }

 private:
  const protocol::CommandLine& line() const { return ads_.submission().command_line(); }
  bool is_set(std::string_view attribute) const { return ads::integer_of(ad_, attribute).value_or(0) != 0; }
  bool keeps_earlier_output() const { return job_.record().has_opened_output() || is_set("AppendOutput"); }
  bool only_takes_ranks() const { return gang_.rank > 0 && ads::gang_of(ad_).is_spread; }

  /// The interpreter is what is executed, so the scratch folder may be mounted noexec.
  void add_script(protocol::StartRun& order) const {
    std::vector<std::string> words{line().interpreter().begin() + 1, line().interpreter().end()};
    words.push_back(add_run_file(order, "script", line().script()));
    std::ranges::move(submit::job_arguments(ad_), std::back_inserter(words));
    const auto interpret = [&](launch::Program& program) {
      program.set_path(line().interpreter(0));
      program.mutable_arguments()->Assign(words.begin(), words.end());
    };
    interpret(*order.mutable_program());
    if (order.has_program_apart()) interpret(*order.mutable_program_apart());
  }

  protocol::TransferPlan file_plan() const {
    protocol::TransferPlan plan = transfer_plan(ad_, run_.scratch());
    if (gang_.rank > 0) plan.set_checkpoint(fmt::format("{}-{}", plan.checkpoint(), gang_.rank));
    return plan;
  }

  /// It runs in place unless there is a plan.
  launch::Program program(const protocol::TransferPlan* plan, Setting setting) const {
    launch::Program program;
    program.set_path(plan != nullptr ? program_in_scratch(ad_, *plan) : ads::path_of(ad_, "Cmd"));
    program.set_directory(ads::path_of(ad_, "RemoteIwd"));
    if (program.directory().empty())
      program.set_directory(plan != nullptr ? run_.scratch() : ads::string_of(ad_, "Iwd"));
    for (std::string& word : submit::job_arguments(ad_)) program.add_arguments(std::move(word));
    for (std::string& entry :
         job_environment(ad_, ads_.submission(), run_, node_, ads_.owner(), program.directory(), setting))
      program.add_environment(std::move(entry));
    program.set_takes_nodes_home(setting == Setting::away && is_set("TakesNodesHome"));
    program.set_input(ads::stream_path(ad_, "In"));
    program.set_output(ads::stream_path(ad_, "Out"));
    program.set_error(ads::stream_path(ad_, "Err"));
    program.set_keep_earlier_output(keeps_earlier_output());
    *program.mutable_state() = process_state(ad_, ads_.submission().process_state());
    return program;
  }

  const ads::JobAds& ads_;
  const protocol::Stretch& job_;
  const protocol::Node& node_;
  const GangView& gang_;
  const protocol::Run& run_;
  classad::Ad ad_;
  classad::Allowance allowance_{submit::max_job_steps};
  classad::Ad slot_;
};

}  // namespace

protocol::StartRun start_order(const ads::JobAds& ads, const protocol::Stretch& job,
                               const protocol::Node& node, const GangView& gang,
                               std::string_view submit_host) {
  return Wording{ads, job, node, gang}.order(submit_host);
}

protocol::TransferPlan plan_for_call(const ads::JobAds& ads, const protocol::Stretch& job,
                                     const protocol::Node& node, const GangView& gang) {
  return Wording{ads, job, node, gang}.plan_apart();
}

}  // namespace roost::controller

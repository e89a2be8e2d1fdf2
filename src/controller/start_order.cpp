#include "controller/start_order.h"

#include <sys/resource.h>

#include <algorithm>
#include <stdexcept>

#include <fmt/core.h>

#include "ads/slot_ads.h"
#include "ads/streams.h"
#include "ads/values.h"
#include "classad/effort.h"
#include "classad/formats.h"
#include "controller/environment.h"
#include "controller/gang_order.h"
#include "controller/slot_macros.h"
#include "controller/transfer_plan.h"
#include "submit/limits.h"
#include "submit/words.h"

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

std::string program_path(const classad::Ad& job, const protocol::TransferPlan& plan) {
  const std::string& copied = plan.executable();
  return copied.empty() ? ads::path_of(job, "Cmd") : plan.scratch() + copied.substr(copied.rfind('/'));
}

std::string working_directory(const classad::Ad& job, const protocol::Run& run) {
  if (std::string chosen = ads::path_of(job, "RemoteIwd"); !chosen.empty()) return chosen;
  return run.transfers_files() ? run.scratch() : ads::string_of(job, "Iwd");
}

const protocol::Run& run_of(const protocol::JobRecord& record, std::uint32_t rank) {
  return rank == 0 ? record.run() : record.mates(static_cast<int>(rank) - 1);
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

}  // namespace

protocol::StartRun start_order(const ads::JobAds& ads, const protocol::Stretch& job,
                               const protocol::Node& node, const GangView& gang, std::string_view) {
  const protocol::Run& run = run_of(job.record(), gang.rank);
  const protocol::Submission& submission = ads.submission();
  const std::string& owner = ads.owner();
  classad::Ad ad = ads.ad(job.first(), job.record());
  if (ad.find(ads::submit_error) != nullptr) throw std::runtime_error{ads::string_of(ad, ads::submit_error)};
  const classad::Allowance allowance{submit::max_job_steps};
  const classad::Ad slot = slot_ad(node, job, run, owner);
  fill_in_node(ad, gang);
  // A command line that was given as words has no macros in it.
  if (!submission.has_command_line()) expand_slot_macros(ad, slot, from_millis(run.started_at()));

  protocol::StartRun order;
  order.set_run(run.state().run());
  order.set_scratch(run.scratch());
  *order.mutable_limits() = run.limits();
  order.set_user(owner);
  *order.mutable_confinement() = run.confinement();
  order.set_job_ad(classad::to_long_form(ad));
  order.set_machine_ad(classad::to_long_form(slot));
  if (run.transfers_files()) *order.mutable_transfer() = transfer_plan(ad, run.scratch());

  launch::Program& program = *order.mutable_program();
  program.set_path(program_path(ad, order.transfer()));
  program.set_directory(working_directory(ad, run));
  for (std::string& word : submit::job_arguments(ad)) program.add_arguments(std::move(word));
  for (std::string& entry : job_environment(ad, submission, run, node, owner, program.directory())) {
    program.add_environment(std::move(entry));
  }
  program.set_input(ads::stream_path(ad, "In"));
  program.set_output(ads::stream_path(ad, "Out"));
  program.set_error(ads::stream_path(ad, "Err"));
  program.set_keep_earlier_output(job.record().has_opened_output());
  *program.mutable_state() = process_state(ad, submission.process_state());
  join_gang(order, ad, job, gang);
  if (allowance.is_spent()) {
    throw std::runtime_error{fmt::format("its expressions take more than the limit of {} steps to evaluate",
                                         submit::max_job_steps)};
  }
  return order;
}

protocol::TransferPlan plan_for_call(const ads::JobAds& ads, const protocol::Stretch& job,
                                     const protocol::Node& node, const GangView& gang) {
  return start_order(ads, job, node, gang).transfer();
}

}  // namespace roost::controller

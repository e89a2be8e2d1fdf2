#include "agent/orders.h"

#include "protocol/staging.h"

namespace roost::agent {
namespace {

void add_file(launch::Launch& launch, std::string path, std::string content) {
  launch::Launch::File& file = *launch.add_files();
  file.set_path(std::move(path));
  file.set_content(std::move(content));
}

void add_staging(launch::Launch& launch, const protocol::TransferPlan& transfer, const std::string& worker) {
  const std::string folder = protocol::staging_folder(transfer.scratch());
  const std::string plan = folder + "/plan";
  launch.add_folders(folder);
  add_file(launch, plan, transfer.SerializeAsString());
  for (const std::string& word : {worker, std::string{"stage-in"}, plan}) launch.add_stage_in(word);
  for (const std::string& word : {worker, std::string{"stage-out"}, plan}) launch.add_stage_out(word);
}

launch::Launch to_launch(protocol::StartRun& start, const Places& places) {
  const std::string& scratch = start.scratch();
  launch::Launch launch;
  launch.set_run(start.run());
  launch.set_after(start.after());
  launch.mutable_warrant()->swap(*start.mutable_warrant());
  launch.mutable_program()->Swap(start.mutable_program());
  launch.mutable_limits()->Swap(start.mutable_limits());
  if (launch.limits().lease_ms() > 0) launch.set_lease(places.lease);
  launch.set_marker("_CONDOR_SCRATCH_DIR=" + scratch);
  launch.mutable_confinement()->Swap(start.mutable_confinement());
  launch.mutable_user()->set_name(start.user());
  launch.mutable_user()->set_folder(scratch.substr(0, scratch.rfind('/')));
  launch.set_spares(launch.user().folder() + "/spare");
  launch.add_folders(scratch);
  launch.add_folders(scratch + "/tmp");
  add_file(launch, scratch + "/.job.ad", std::move(*start.mutable_job_ad()));
  add_file(launch, scratch + "/.machine.ad", std::move(*start.mutable_machine_ad()));
  if (!start.files().empty()) launch.add_folders(protocol::run_files_folder(scratch));
  for (launch::Launch::File& file : *start.mutable_files()) launch.add_files()->Swap(&file);
  if (start.has_transfer_apart()) {
    launch.mutable_program_apart()->Swap(start.mutable_program_apart());
    protocol::TransferPlan& plan = *start.mutable_transfer_apart();
    plan.set_calls_socket(places.calls_socket);
    plan.set_cache(launch.user().folder() + "/cache");
    add_staging(launch, plan, places.worker);
  } else if (start.has_transfer()) {
    add_staging(launch, start.transfer(), places.worker);
  }
  return launch;
}

}  // namespace

launch::Order to_keeper(protocol::AgentOrder order, const Places& places) {
  launch::Order translated;
  if (order.has_start()) *translated.mutable_launch() = to_launch(*order.mutable_start(), places);
  if (order.has_control()) *translated.mutable_control() = order.control();
  return translated;
}

}  // namespace roost::agent

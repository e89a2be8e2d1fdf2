#include "controller/transfer_plan.h"

#include <fmt/core.h>

#include "ads/streams.h"
#include "ads/values.h"
#include "text/strings.h"

namespace roost::controller {
namespace {

using protocol::TransferPlan;

void add_files(google::protobuf::RepeatedPtrField<std::string>& files, std::string_view list) {
  for (const std::string_view file : text::split(list, ",")) files.Add(std::string{file});
}

TransferPlan::When when_to_transfer(std::string_view word) {
  TransferPlan::When when = TransferPlan::ON_EXIT;
  TransferPlan::When_Parse(text::upper(word), &when);
  return when;
}

}  // namespace

TransferPlan transfer_plan(const classad::Ad& job, const std::string& scratch) {
  TransferPlan plan;
  plan.set_directory(ads::string_of(job, "Iwd"));
  plan.set_scratch(scratch);
  if (ads::integer_of(job, "TransferExecutable") != 0) plan.set_executable(ads::path_of(job, "Cmd"));
  add_files(*plan.mutable_inputs(), ads::string_of(job, "TransferInput"));
  plan.set_lists_outputs(job.find("TransferOutput") != nullptr);
  add_files(*plan.mutable_outputs(), ads::string_of(job, "TransferOutput"));
  for (const auto& [from, to] : ads::output_remaps(job)) {
    TransferPlan::Remap& remap = *plan.add_remaps();
    remap.set_from(from);
    remap.set_to(to);
  }
  plan.set_preserve_relative_paths(ads::integer_of(job, "PreserveRelativePaths").value_or(0) != 0);
  plan.set_when(when_to_transfer(ads::string_of(job, "WhenToTransferOutput")));
  plan.set_success_exit_code(static_cast<int>(ads::integer_of(job, "JobSuccessExitCode").value_or(0)));
  for (const char* stream : {"Out", "Err"}) {
    if (std::string path = ads::stream_path(job, stream); path != "/dev/null")
      plan.add_streams(std::move(path));
  }
  plan.set_checkpoint(fmt::format(
      "{}/.roost-checkpoint-{}.{}-{}", plan.directory(), ads::integer_of(job, "ClusterId").value_or(0),
      ads::integer_of(job, "ProcId").value_or(0), ads::integer_of(job, "QDate").value_or(0)));
  return plan;
}

}  // namespace roost::controller

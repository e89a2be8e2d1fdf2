#include "controller/transfer_plan.h"

#include <algorithm>
#include <filesystem>

#include <fmt/core.h>

#include "ads/streams.h"
#include "ads/values.h"
#include "submit/words.h"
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

/// Empty unless the program is within the job's folder. One such as /bin/sh is every node's own.
std::string relative_program(const classad::Ad& job) {
  const std::filesystem::path folder = ads::string_of(job, "Iwd"), program = ads::path_of(job, "Cmd");
  const std::filesystem::path relative =
      program.lexically_normal().lexically_relative(folder.lexically_normal());
  return folder.has_relative_path() && !relative.empty() && *relative.begin() != ".." ? relative.string()
                                                                                      : "";
}

std::string travelling_stream(const classad::Ad& job, std::string_view attribute) {
  const std::string path = ads::stream_path(job, attribute);
  return std::filesystem::path{path}.parent_path() == "/dev" ? "" : path;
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

TransferPlan command_line_plan(const classad::Ad& job, const std::string& scratch) {
  TransferPlan plan;
  plan.set_directory(ads::string_of(job, "Iwd"));
  plan.set_scratch(scratch);
  plan.set_preserve_relative_paths(true);
  plan.set_when(TransferPlan::ON_EXIT_OR_EVICT);  // With no checkpoint, a stopped run's files come home.
  if (std::string program = relative_program(job);
      !program.empty() && ads::integer_of(job, "TransferExecutable") != 0)
    plan.add_inputs(std::move(program));
  for (std::string& word : submit::job_arguments(job)) plan.add_named(std::move(word));
  return plan;
}

void add_streams(TransferPlan& plan, const classad::Ad& job) {
  plan.set_input(travelling_stream(job, "In"));
  plan.set_output(travelling_stream(job, "Out"));
  plan.set_error(travelling_stream(job, "Err"));
}

std::string program_in_scratch(const classad::Ad& job, const TransferPlan& plan) {
  if (const std::string& copied = plan.executable(); !copied.empty())
    return plan.scratch() + copied.substr(copied.rfind('/'));
  const std::string relative = plan.preserve_relative_paths() ? relative_program(job) : "";
  const bool goes_along = !relative.empty() && std::ranges::count(plan.inputs(), relative) > 0;
  return goes_along ? plan.scratch() + '/' + relative : ads::path_of(job, "Cmd");
}

}  // namespace roost::controller

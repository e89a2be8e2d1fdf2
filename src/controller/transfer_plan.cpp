#include "controller/transfer_plan.h"

#include <array>

#include <fmt/core.h>

#include "ads/values.h"
#include "text/strings.h"

namespace roost::controller {
namespace {

using protocol::TransferPlan;

/// "from = to; from = to", where a backslash makes the next character plain.
void add_remaps(TransferPlan& plan, std::string_view text) {
  std::array<std::string, 2> sides;
  std::size_t side = 0;
  for (std::size_t at = 0; at <= text.size(); ++at) {
    if (at == text.size() || text[at] == ';') {
      if (side == 1) {
        TransferPlan::Remap& remap = *plan.add_remaps();
        remap.set_from(std::string{text::trim(sides[0])});
        remap.set_to(std::string{text::trim(sides[1])});
      }
      sides = {};
      side = 0;
    } else if (text[at] == '=' && side == 0) {
      side = 1;
    } else {
      if (text[at] == '\\' && at + 1 < text.size()) ++at;
      sides.at(side) += text[at];
    }
  }
}

void add_files(google::protobuf::RepeatedPtrField<std::string>& files, std::string_view list) {
  for (const std::string_view file : text::split(list, ",")) files.Add(std::string{file});
}

TransferPlan::When when_to_transfer(std::string_view word) {
  TransferPlan::When when = TransferPlan::ON_EXIT;
  TransferPlan::When_Parse(text::upper(word), &when);
  return when;
}

}  // namespace

bool transfers_files(const classad::Ad& job) {
  return text::equal_ignoring_case(ads::string_of(job, "ShouldTransferFiles"), "YES");
}

TransferPlan transfer_plan(const classad::Ad& job, const std::string& scratch) {
  TransferPlan plan;
  plan.set_directory(ads::string_of(job, "Iwd"));
  plan.set_scratch(scratch);
  if (ads::integer_of(job, "TransferExecutable") != 0) plan.set_executable(ads::path_of(job, "Cmd"));
  add_files(*plan.mutable_inputs(), ads::string_of(job, "TransferInput"));
  plan.set_lists_outputs(job.find("TransferOutput") != nullptr);
  add_files(*plan.mutable_outputs(), ads::string_of(job, "TransferOutput"));
  add_remaps(plan, ads::string_of(job, "TransferOutputRemaps"));
  plan.set_preserve_relative_paths(ads::integer_of(job, "PreserveRelativePaths").value_or(0) != 0);
  plan.set_when(when_to_transfer(ads::string_of(job, "WhenToTransferOutput")));
  plan.set_success_exit_code(static_cast<int>(ads::integer_of(job, "JobSuccessExitCode").value_or(0)));
  for (const char* stream : {"Out", "Err"}) {
    if (std::string path = stream_path(job, stream, plan); path != "/dev/null")
      plan.add_streams(std::move(path));
  }
  plan.set_checkpoint(fmt::format(
      "{}/.roost-checkpoint-{}.{}-{}", plan.directory(), ads::integer_of(job, "ClusterId").value_or(0),
      ads::integer_of(job, "ProcId").value_or(0), ads::integer_of(job, "QDate").value_or(0)));
  return plan;
}

std::string stream_path(const classad::Ad& job, std::string_view attribute, const TransferPlan& plan) {
  const std::string name = ads::string_of(job, attribute);
  for (const TransferPlan::Remap& remap : plan.remaps()) {
    if (remap.from() == name)
      return remap.to().starts_with('/') ? remap.to() : plan.directory() + '/' + remap.to();
  }
  return name.empty() ? "/dev/null" : ads::path_of(job, attribute);
}

}  // namespace roost::controller

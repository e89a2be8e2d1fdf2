#include "submit/new_submission.h"

#include "launch/process_state.h"
#include "macro/scope.h"
#include "submit/set_index.h"

namespace roost::submit {

protocol::Submission new_submission() {
  struct : macro::ProcessScope {
    std::optional<macro::Macro> find(std::string_view /*name*/) override { return std::nullopt; }
  } process;
  protocol::Submission submission;
  submission.set_maker_version(maker_version);
  submission.set_seed(process.random());
  submission.set_directory(std::string{process.working_directory()});
  submission.set_read_at(process.now());
  *submission.mutable_process_state() = launch::capture_process_state();
  return submission;
}

}  // namespace roost::submit

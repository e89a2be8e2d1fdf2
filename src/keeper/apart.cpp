#include "keeper/apart.h"

#include "text/strings.h"

namespace roost::keeper {

using launch::RunState;

void note_staged_in(RunState& state, std::string_view output) {
  for (const std::string_view word : text::split(output)) {
    if (const auto bytes = text::to_number<std::int64_t>(word)) state.mutable_usage()->set_bytes_in(*bytes);
    if (RunState::Apart apart{}; RunState::Apart_Parse(std::string{word}, &apart)) state.set_apart(apart);
  }
}

std::optional<launch::Program> program_when(RunState::Apart apart, const launch::Launch& launch) {
  if (apart == RunState::NOTHING || !launch.has_program_apart()) return std::nullopt;
  const launch::Program& other = launch.program_apart();
  if (apart == RunState::EVERYTHING) return other;
  launch::Program program = launch.program();
  program.set_input(other.input());
  program.set_output(other.output());
  program.set_error(other.error());
  program.set_keep_earlier_output(other.keep_earlier_output());
  return program;
}

bool has_files_to_return(const launch::Launch& launch, const RunState& state) {
  const bool is_in_place = launch.has_program_apart() && state.apart() == RunState::NOTHING;
  return !launch.stage_out().empty() && state.has_exit() && !is_in_place;
}

}  // namespace roost::keeper

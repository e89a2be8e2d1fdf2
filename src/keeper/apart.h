#pragma once

#include <optional>
#include <string_view>

#include "launch/launch.pb.h"

// A run that may not see the files of its submit host. Its stager finds out.
namespace roost::keeper {

/// Takes in what a stager that has succeeded prints: the bytes that it moved, and perhaps the name of an
/// Apart.
void note_staged_in(launch::RunState& state, std::string_view output);

/// What to run in place of the launch's `program`, if anything.
std::optional<launch::Program> program_when(launch::RunState::Apart apart, const launch::Launch& launch);

/// Not if its stager was there only to find that it runs in place.
bool has_files_to_return(const launch::Launch& launch, const launch::RunState& state);

}  // namespace roost::keeper

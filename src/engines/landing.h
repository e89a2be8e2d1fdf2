#pragma once

#include <memory>
#include <string>

#include "engines/engine.h"

// What each visit does first.
namespace roost::engines {

std::unique_ptr<Engine> make_engine(const protocol::Outlet& outlet);

/// Sets the shell up for the engine's commands, with the folders in `commands` at the front of its PATH.
void prepare(Shell& shell, const Engine& engine, const std::string& commands);

/// The folders that have the engine's own commands, with colons between them: from `wish` if there is one, or
/// else from the shell's PATH. Throws std::runtime_error if a command is missing.
std::string find_commands(Shell& shell, const Engine& engine, const std::string& wish);

}  // namespace roost::engines

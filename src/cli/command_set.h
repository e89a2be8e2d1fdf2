#pragma once

#include <span>
#include <string>
#include <string_view>

#include "cli/arguments.h"
#include "submit/command_set.h"

namespace roost::cli {

/// The jobs that the command line of `roost run` asks for. Streams that it gives no file go to
/// `output_folder`.
submit::CommandSet to_command_set(const Arguments& arguments, std::string_view output_folder);

/// One job that runs these words, with what the flags of request_flags.h ask for. Its streams go nowhere.
submit::CommandSet to_job(const Arguments& arguments, std::span<const std::string_view> words);

/// That of --name. Throws unless other commands could take it in place of an id.
std::optional<std::string_view> name_in(const Arguments& arguments);

/// Looks for the program as a shell would, along `search_path`. Throws if there is none.
std::string find_program(std::string_view name, std::string_view search_path);
/// Whether a shell here would find it, and could run it.
bool is_program(std::string_view name);

}  // namespace roost::cli

#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "model/codes.h"
#include "submit/commands.h"
#include "submit/draft.h"

// How commands become attributes. A rule learns all that it knows from its Draft and sees nothing that
// another has written, which is how JobMaker can tell when its result stays the same.
namespace roost::submit {

struct Rule {
  /// All that it may set, parted by blanks. No two rules set the same one.
  std::string_view attributes;
  void (*apply)(Draft&);
};

std::span<const Rule> program_rules();
std::span<const Rule> transfer_rules();
std::span<const Rule> resource_rules();
std::span<const Rule> memory_rules();
std::span<const Rule> policy_rules();

/// For a command whose type is not `ruled`.
void apply_by_type(Draft& job, const Command& command);
/// "SIGTERM"
std::string signal_named(const Given& given);

/// For a `request_<name>` line.
void request_resource(Draft& job, const Name& request);
std::string request_attribute(const Name& request);

// What several rules need to know.

Universe universe_of(Draft& job);

bool is_auto(const Given& given);
/// Whether it says `request_memory = auto`.
bool learns_memory(Draft& job);
/// RequestCpus and its like, as the job is submitted.
classad::Ad first_requests(Draft& job);

enum class Transfer { yes, no, if_needed };
Transfer transfer_of(Draft& job);

/// The submitter's NAME=VALUE pairs that `getenv` asks for.
std::vector<std::string_view> inherited_variables(Draft& job);

/// Puts `folder` before a relative path. It leaves `..` alone, since a link may stand before it.
std::string full_path(std::string_view folder, std::string_view path);

}  // namespace roost::submit

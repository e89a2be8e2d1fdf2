#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string_view>

// The commands of the submit language.
namespace roost::submit {

/// How a command's text becomes its attribute.
enum class Type {
  ruled,  ///< By one of the rules in rules.h.
  text,
  label,  ///< Text that may stand in double quotes.
  list,   ///< Parted by commas or blanks.
  boolean,
  integer,
  expression,
  duration,  ///< An expression in seconds, or `2h`.
  kib,       ///< An expression in KiB, or `2G`.
  signal,
};

enum class Support {
  full,
  unenforced,  ///< The job gets the attribute and nothing acts on it, which draws a warning.
  none,        ///< The job would do the wrong thing without it, so only a rehearsal takes it.
};

struct Command {
  std::string_view name;
  /// If there is one, it is also another name for the command.
  std::string_view attribute = {};
  Type type = Type::ruled;
  Support support = Support::full;
  /// Further names, parted by blanks. An earlier one wins over a later.
  std::string_view aliases = {};
};

std::span<const Command> all_commands();
/// Without aliases.
std::span<const std::string_view> command_names();

struct Spelling {
  const Command* command;
  /// Where a file spells a command in several ways, the lowest wins.
  std::size_t rank;
};
/// By any of its names, in either case.
std::optional<Spelling> find_command(std::string_view name);

/// `Project` for the macro `MY.Project`.
std::optional<std::string_view> custom_attribute(std::string_view macro);
/// `Licenses` for the macro `request_Licenses`. Nothing for a command such as `request_cpus`.
std::optional<std::string_view> custom_resource(std::string_view macro);

/// Whether the attribute says who a job is or what state it is in, so that no `+` line sets it.
bool is_reserved(std::string_view attribute);

/// Whether it sets up a cloud, a virtual machine, a credential or the like, of which roost knows only the
/// prefix.
bool is_foreign_command(std::string_view name);

}  // namespace roost::submit

#include "macro/include.h"

#include <system_error>

#include <fmt/core.h>

#include "macro/expand.h"
#include "macro/input.h"
#include "os/exists.h"
#include "os/file.h"
#include "text/strings.h"

namespace roost::macro {
namespace {

struct Options {
  bool if_exists = false;
  bool is_command = false;
  /// Where a command's output is kept, so that it runs only once. Not expanded yet.
  std::string_view cache;
};

Options parse_options(const SourceText& line, std::string_view rest) {
  const auto take = [&](std::string_view keyword) {
    const std::optional<std::string_view> after = after_keyword(rest, keyword);
    rest = after.value_or(rest);
    return after.has_value();
  };
  Options options;
  options.if_exists = take("ifexist") || take("ifexists");
  options.is_command = take("command") || take("output");
  if (options.is_command && take("into")) {
    if (rest.empty()) throw Error{line.position_at(line.offset_of(rest)), "`into` needs the name of a file"};
    options.cache = rest;
  } else if (!rest.empty()) {
    throw Error{line.position_at(line.offset_of(rest)),
                backquoted(rest) + " is not an option of `include` here",
                "write `include [ifexist] [command [into FILE]] : ...`", rest.size()};
  }
  return options;
}

SourcePtr run(std::string_view command, const std::string& cache, const Position& named_at) {
  SourcePtr output = load_command_output(command, named_at);
  try {
    if (!cache.empty()) os::write_file(cache, output->text());
  } catch (const std::system_error& error) {
    throw Error{named_at, fmt::format("cannot write {}: {}", cache, error.code().message())};
  }
  return output;
}

SourcePtr load_named_file(const std::string& path, const SourceText& typed) {
  if (!os::exists(path)) {
    refuse_lookalikes(typed);
    if (typed.text().starts_with('"')) {
      throw Error{typed.position_at(0), fmt::format("there is no file {}", path), "leave out the quotes"};
    }
  }
  return load_file(path, typed.position_at(0));
}

}  // namespace

SourcePtr load_included(const SourceText& line, const Directive& directive, std::string_view folder,
                        Scope& scope, const Table& table) {
  const auto expanded = [&](std::string_view part) {
    return std::string{text::trim(expand(line.slice(part), scope, table))};
  };
  Options options = parse_options(line, directive.options);
  const SourceText typed = line.slice(directive.argument);
  std::string target = expanded(directive.argument);
  if (target.empty()) {
    if (options.if_exists) return nullptr;
    throw Error{typed.position_at(0), "there is nothing to include: the name is empty"};
  }
  if (target.ends_with('|')) {
    target.pop_back();
    options.is_command = true;
  }

  if (!options.is_command) {
    std::string path = resolve_path(folder, target);
    if (!os::exists(path)) path = resolve_path(folder, without_comment(target));
    return options.if_exists && !os::exists(path) ? nullptr : load_named_file(path, typed);
  }
  const std::string cache = options.cache.empty() ? "" : resolve_path(folder, expanded(options.cache));
  if (os::exists(cache)) return load_file(cache, typed.position_at(0));
  try {
    return run(target, cache, typed.position_at(0));
  } catch (const Error&) {
    if (options.if_exists) return nullptr;
    throw;
  }
}

}  // namespace roost::macro

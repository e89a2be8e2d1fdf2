// Where the options of `qsub` come from, and what it answers.

#include <system_error>

#include <fmt/core.h>

#include "dialects/gridengine/commands.h"
#include "dialects/gridengine/order.h"
#include "dialects/gridengine/waiting.h"
#include "os/environment.h"
#include "os/exists.h"
#include "text/printable.h"
#include "text/strings.h"

namespace roost::gridengine {
namespace {

using Uses = std::vector<Flags::Use>;

constexpr int unreadable_status = 4, missing_status = 14;
constexpr std::string_view unreadable = "Unable to read script file because of error";

posix::Script read_file(std::optional<std::string_view> path) try {
  return posix::read_script(path);
} catch (const std::system_error& error) {
  throw Refusal{fmt::format("{}: error opening {}: {}", unreadable, text::printable(path.value_or("STDIN")),
                            error.code().message()),
                error.code() == std::errc::is_a_directory ? unreadable_status : missing_status};
}

/// Puts the options of a file in the place of each -@.
class Includer {
 public:
  void add(Uses& all, const Uses& uses, const Usage& usage = qsub_usage) {
    for (const Flags::Use& use : uses)
      use.name == "-@" ? add_file(all, use.value, usage) : all.push_back(use);
  }

  void add_file(Uses& all, const std::string& path, const Usage& usage = qsub_usage) {
    if (++files_ > most_files) {
      throw Refusal{fmt::format("qsub: -@ {}: there are more than {} files of options; does one name itself?",
                                text::printable(path), most_files)};
    }
    const posix::Script file = read_file(path);
    std::string_view rest = file.text;
    for (std::size_t number = 1; !rest.empty(); ++number) {
      const posix::Directive line{fmt::format("{}:{}", text::printable(path), number),
                                  rest.substr(0, rest.find('\n'))};
      rest.remove_prefix(std::min(line.text.size() + 1, rest.size()));
      add(all, flags_of({line.place, posix::words_of(line, posix::Comments::anywhere)}, usage), usage);
    }
  }

 private:
  static constexpr int most_files = 100;
  int files_ = 0;
};

/// The weakest comes first.
std::vector<std::string> default_request_files() {
  std::vector<std::string> paths = {
      fmt::format("{}/{}/common/sge_request", os::variable("SGE_ROOT"), os::variable("SGE_CELL", "default")),
      fmt::format("{}/.sge_request", os::variable("HOME")), ".sge_request"};
  std::erase_if(paths, [](const std::string& path) { return !os::exists(path); });
  return paths;
}

Uses directives_in(const posix::Script& script, const std::string& prefix, Includer& includer) {
  if (prefix == "#$" && posix::has_options_after(script, "#PBS") &&
      !posix::has_options_after(script, prefix)) {
    throw Refusal{
        fmt::format("qsub: {} has only Torque's #PBS lines, but SGE_ROOT is set, so this is Grid Engine's "
                    "qsub. Run `unset SGE_ROOT` for Torque's",
                    text::printable(script.path))};
  }
  Uses all;
  for (const Line& line : option_lines(script, prefix)) includer.add(all, flags_of(line, qsub_usage));
  // These two have decided how the script is read.
  std::erase_if(all, [](const Flags::Use& use) {
    if (use.name == "-C" || (use.name == "-b" && text::lower(use.value).starts_with('y')))
      warn(fmt::format("{} has no effect in a script", use.name));
    return use.name == "-C" || use.name == "-b";
  });
  return all;
}

int run(const Flags& flags) try {
  Order order = read_order(flags, qsub_usage);
  const Options& options = order.options;
  const bool attends = options.is_awaited || options.is_immediate;
  if (attends) catch_interrupts();
  client::Pool pool;
  const std::optional<protocol::SetInfo> set = queue(pool, order);
  if (!set) return 0;
  const std::string id = id_with_tasks(set->id(), options);
  if (options.is_terse) {
    fmt::print("{}\n", id);
  } else {
    fmt::print("Your job{} {} (\"{}\") has been submitted\n", options.tasks ? "-array" : "", id,
               text::printable(*options.settings.name));
  }
  return attends ? attend(pool, *set, options) : 0;
} catch (const Denial& denial) {
  throw Refusal{fmt::format("Unable to run job: {}\nExiting.", denial.what())};
}

}  // namespace

Order read_order(const Flags& flags, const Usage& usage) {
  Includer includer;
  std::vector<Uses> sources;
  for (const std::string& path : default_request_files()) includer.add_file(sources.emplace_back(), path);
  includer.add(sources.emplace_back(), flags.uses(), usage);
  const auto all_options = [&] {
    Options options = default_options(&usage != &qsub_usage);
    for (const Uses& source : sources)
      apply(options, source, &source == &sources.back() ? usage : qsub_usage);
    return options;
  };

  Order order{.options = all_options(), .command = flags.rest()};
  if (order.options.is_interactive && order.command.empty()) return order;
  if (order.options.is_binary) {
    if (order.command.empty()) throw Refusal{"qsub: command required for a binary job", 2};
    return order;
  }
  order.script = read_job_script(order.command);
  sources.insert(sources.end() - 1, directives_in(*order.script, order.options.directive_prefix, includer));
  order.options = all_options();
  order.options.is_binary = false;
  return order;
}

posix::Script read_job_script(std::span<const std::string> operands) {
  const bool is_input = operands.empty() || operands.front() == "-";
  posix::Script script =
      read_file(is_input ? std::nullopt : std::optional<std::string_view>{operands.front()});
  if (!script.text.empty()) return script;
  if (is_input) throw Refusal{fmt::format("{}: no input read from stdin", unreadable), unreadable_status};
  throw Denial{"job rejected: no script in your request"};
}

std::vector<Line> option_lines(const posix::Script& script, std::string_view prefix) {
  std::vector<Line> lines;
  for (const posix::Directive& directive : posix::directives_of(script, prefix, posix::Reach::whole_script))
    lines.emplace_back(directive.place, posix::words_of(directive, posix::Comments::anywhere));
  return lines;
}

std::vector<Flags::Use> flags_of(const Line& line, const Usage& usage) {
  const auto& [place, words] = line;
  try {
    const Flags flags{usage, std::vector<std::string_view>{words.begin(), words.end()}};
    if (!flags.rest().empty())
      throw Refusal{
          fmt::format("{}: Unknown option \"{}\"", usage.program, text::printable(flags.rest().front())), 5};
    // A bad value is refused here, where its line is known.
    Options trial;
    if (&usage == &qsub_usage) apply(trial, flags.uses(), usage);
    return flags.uses();
  } catch (const Refusal& refusal) {
    throw Refusal{fmt::format("{}: {}", place, refusal.what()), refusal.status};
  }
}

int qsub(std::span<const std::string_view> words) { return run_command(qsub_usage, words, run); }

}  // namespace roost::gridengine

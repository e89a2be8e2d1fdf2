#include "cli/help.h"

#include <unistd.h>

#include <algorithm>
#include <string>
#include <utility>

#include <fmt/core.h>

#include "cli/arguments.h"
#include "cli/commands.h"
#include "term/output.h"
#include "term/width.h"
#include "text/strings.h"

namespace roost::cli {
namespace {

using term::Style;

/// Text that is wrapped to the terminal, but never wider than is easy to read.
class Page {
 public:
  void heading(std::string_view title) {
    out_.line();
    out_.line(out_.paint(Style::bold, title));
  }

  void paragraph(std::string_view words) {
    if (std::exchange(has_begun_, true)) out_.line();
    for (const std::string& line : term::wrap(words, width_)) out_.line(line);
  }

  void usage(std::string_view line) {
    out_.line();
    out_.line(fmt::format("{} {}", out_.paint(Style::bold, "Usage:"), line));
  }

  void entry(std::string_view name, std::size_t name_width, std::string_view meaning) {
    const bool is_cramped = width_ < name_width + 34;
    const std::size_t indent = is_cramped ? 10 : name_width + 4;
    out_.write("  " + out_.paint(Style::cyan, name) + (is_cramped ? "\n" : ""));
    std::size_t column = is_cramped ? 0 : name.size() + 2;
    for (const std::string& line : term::wrap(meaning, width_ - indent)) {
      out_.line(std::string(indent - std::exchange(column, 0), ' ') + line);
    }
  }

  void examples(std::span<const Example> all) {
    heading("Examples");
    for (const auto& [line, purpose] : all) {
      for (const std::string& part : term::wrap(purpose, width_ - 4))
        out_.line(out_.paint(Style::dim, "  # " + part));
      out_.line(fmt::format("  {}", line));
    }
  }

  void finish() { out_.flush(); }

 private:
  term::Output out_{STDOUT_FILENO};
  std::size_t width_ = std::clamp<std::size_t>(out_.display().columns.value_or(80), 30, 100);
  bool has_begun_ = false;
};

std::string spelling(const Flag& flag) {
  return fmt::format("{}--{}{}{}", flag.letter != 0 ? fmt::format("-{}, ", flag.letter) : "    ", flag.name,
                     flag.value.empty() ? "" : " ", flag.value);
}

void print_overview() {
  static constexpr Example tour[] = {
      {"roost run --cpus 4 --memory 8G -- python train.py", "Queue a command"},
      {"roost run --each *.fastq -- gzip {}", "Queue a job for each file"},
      {"roost wait && roost logs", "Wait for the jobs, then read what the latest printed"},
  };
  std::size_t widest = 0;
  for (const ListedCommand& listed : commands) widest = std::max(widest, listed.command->name.size());

  Page page;
  page.paragraph("roost runs your jobs as cores, memory and GPUs become free.");
  page.usage("roost COMMAND [FLAGS] ...");
  for (const auto& [command, heading] : commands) {
    if (!heading.empty()) page.heading(heading);
    page.entry(command->name, widest, command->summary);
  }
  page.examples(tour);
  page.paragraph(
      "`roost help COMMAND` says more, and `roost --version` gives the release. HTCondor's commands, such as "
      "condor_submit and condor_q, work on the same jobs.");
  page.finish();
}

int help(const Arguments& arguments) {
  if (arguments.operands().size() > 1) throw arguments.misuse("name one command at a time");
  if (arguments.operands().empty()) {
    print_overview();
  } else {
    print_help(find_command(arguments.operands().front()));
  }
  return 0;
}

constexpr Example examples[] = {{"roost help run", "The same as `roost run --help`"}};

}  // namespace

void print_help(const Command& command) {
  Page page;
  page.paragraph(fmt::format("{}.", command.summary));
  page.usage(text::trim(
      fmt::format("roost {} {}{}", command.name, command.flags.empty() ? "" : "[FLAGS] ", command.operands)));
  for (const std::string_view paragraph : text::split(command.description, "\n")) page.paragraph(paragraph);
  if (!command.flags.empty()) page.heading("Flags");
  std::size_t widest = 0;
  for (const Flag& flag : command.flags) widest = std::max(widest, spelling(flag).size());
  for (const Flag& flag : command.flags) page.entry(spelling(flag), widest, flag.help);
  page.examples(command.examples);
  page.finish();
}

constexpr Command help_command{
    .name = "help",
    .elsewhere = "man usage",
    .summary = "Explain a command, with examples",
    .operands = "[COMMAND]",
    .examples = examples,
    .run = help,
};

}  // namespace roost::cli

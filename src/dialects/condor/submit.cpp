#include "dialects/condor/submit.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstdio>
#include <limits>
#include <memory>
#include <utility>

#include <fmt/core.h>

#include "ads/interactive.h"
#include "classad/formats.h"
#include "client/submitting.h"
#include "dialects/condor/flags.h"
#include "dialects/condor/ssh_to_job.h"
#include "interactive/visit.h"
#include "macro/diagnostic.h"
#include "macro/expand.h"
#include "macro/statement.h"
#include "os/file.h"
#include "submit/job_maker.h"
#include "text/strings.h"

namespace roost::condor {
namespace {

constexpr std::string_view one_pool = "roost submits to one pool, which ROOST_HOME chooses";

constexpr auto flags = std::to_array<Flag>({
    {"interactive", 1, {}, "Run a shell at this terminal in place of the program; the file is optional"},
    {"terse", 3, {}, "Print only the range of job ids"},
    {"verbose", 1, {}, "Print each job's ClassAd"},
    {"append", 1, "<line>", "Add a line before each queue statement, so that it overrides the file"},
    {"queue", 1, "<arguments>...", "The queue statement, for a file that has none"},
    {"batch-name", 1, "<name>", "Name the jobs' batch"},
    {"batch-id", 7, "<id>", "Give the jobs' batch an id"},
    {"file", 2, "<file>", "The submit file"},
    {"dry-run", 2, "<file>",
     "Write the jobs' ClassAds to the file (- is standard output), and queue nothing"},
    {"dump", 2, "<file>", "The same, with each ClassAd in full"},
    {"disable", 2, {}, "Do not look for the jobs' inputs and output folders"},
    {"unused", 1, {}, "Do not warn of keys that nothing uses"},
    {"maxjobs", 2, "<count>", "Queue nothing if there are more jobs than this"},
    {"single-cluster", 2, {}, "Queue nothing if the jobs would make several clusters"},
    {"allow-crlf-script", 2, {}, "Only warn of a script whose #! line ends in a carriage return"},
    {"factory", 2, {}, "Make the jobs on demand, as roost always does"},
    unsupported("spool", 1, "jobs read their inputs where they are"),
    unsupported("name", 1, one_pool),
    unsupported("remote", 1, one_pool),
    unsupported("address", 2, one_pool),
    unsupported("pool", 1, one_pool),
    unsupported("password", 2, "roost needs no password"),
    unsupported("debug", 2, "the daemon's log is roostd.log in the pool's folder"),
    unsupported("capabilities", 3, "docs/submit-files.md lists what roost supports"),
});

constexpr Usage usage{"condor_submit", "[options] [<name>=<value>...] [<file> | -] [-queue <arguments>...]",
                      flags};

bool is_file(const std::string& path) {
  struct stat status{};
  return ::stat(path.c_str(), &status) == 0 && S_ISREG(status.st_mode);
}

bool is_same_file(const std::string& a, const std::string& b) {
  struct stat first{}, second{};
  return ::stat(a.c_str(), &first) == 0 && ::stat(b.c_str(), &second) == 0 && S_ISREG(first.st_mode) &&
         first.st_dev == second.st_dev && first.st_ino == second.st_ino;
}

void set_once(std::optional<std::string>& option, std::string_view value, std::string_view what) {
  if (option) throw UsageError{fmt::format("there can be only one {}", what)};
  option = value;
}

void add_label(submit::Description& description, const CommandLine& line, std::string_view flag,
               std::string_view attribute) {
  const std::optional<std::string_view> label = line.value(flag);
  if (!label) return;
  if (label->find_first_of("\r\n") != std::string_view::npos)
    throw UsageError{fmt::format("a {} must be one line", text::replace_all(flag, "-", " "))};
  const classad::Value bare{label->size() > 1 && label->starts_with('"') && label->ends_with('"')
                                ? label->substr(1, label->size() - 2)
                                : *label};
  description.appended.push_back(
      fmt::format("MY.{} = {}", attribute, classad::unparse(bare, classad::Syntax::old)));
}

/// The job keeps its requests, files and policies, but runs a login shell.
void make_interactive(submit::Description& description) {
  if (description.file == "-")
    throw UsageError{"-interactive needs standard input for the shell; name a submit file"};
  description.makes_one_job = true;
  if (!description.file) {
    description.definitions.insert(description.definitions.begin(),
                                   fmt::format("priority = {}", interactive::usual_priority));
  }
  description.appended.insert(
      description.appended.end(),
      {"universe = vanilla", "shell =", "executable = " + macro::escape(interactive::users_shell()),
       "transfer_executable = false", "arguments = -l", "input =", "output =", "error =",
       "description = interactive job", fmt::format("MY.{} = true", ads::interactive_job)});
}

submit::Description describe(const CommandLine& line) {
  submit::Description description;
  for (const Argument& argument : line.arguments()) {
    const std::string_view value = argument.value();
    if (argument.is_operand() && macro::parse_assignment(value, macro::Dialect::submit) &&
        !is_file(std::string{value})) {
      description.definitions.emplace_back(value);
    } else if (argument.is_operand() || argument.flag == "file") {
      set_once(description.file, value, "submit file");
    } else if (argument.flag == "queue") {
      set_once(description.queue, text::join(argument.values, " "), "queue statement on the command line");
    } else if (argument.flag == "append") {
      if (const auto queue = macro::after_keyword(text::trim(value), "queue")) {
        set_once(description.queue, *queue, "queue statement on the command line");
      } else {
        description.appended.emplace_back(value);
      }
    }
  }
  add_label(description, line, "batch-name", "JobBatchName");
  add_label(description, line, "batch-id", "JobBatchId");
  if (line.has("interactive")) make_interactive(description);
  return description;
}

submit::Checks checks_of(const CommandLine& line) {
  submit::Checks checks{.files = !line.has("disable"),
                        .allow_crlf_script = line.has("allow-crlf-script"),
                        .single_set = line.has("single-cluster")};
  for (const Argument& argument : line.arguments()) {
    if (argument.flag == "unused") checks.warn_of_unused = !checks.warn_of_unused;
  }
  if (const auto most = line.number("maxjobs", std::numeric_limits<std::int64_t>::min()); most > 0)
    checks.max_jobs = *most;
  return checks;
}

submit::JobMaker maker_of(const client::Submitted& set) {
  const std::shared_ptr<const protocol::Submission> unowned{std::shared_ptr<void>{}, &set.submission};
  return {unowned, {set.info.id(), set.info.owner(), from_millis(set.info.submitted_at())}};
}

void append_line(std::string& out, const classad::Attribute& attribute) {
  out.append(attribute.name)
      .append("=")
      .append(classad::unparse(attribute.expr, classad::Syntax::old))
      .append("\n");
}

/// The first job of a set is written in full, and each later one as it differs from that.
void append_differences(std::string& out, const classad::Ad& job, const classad::Ad& first) {
  for (const classad::Attribute& attribute : job.own_attributes()) append_line(out, attribute);
  for (const classad::Attribute& attribute : first.own_attributes()) {
    const classad::Expr* inherited = job.parent()->find(attribute.name);
    if (job.find(attribute.name) == inherited)
      append_line(out, {attribute.name, inherited ? *inherited : classad::Expr{}});
  }
}

void write_ads(const std::vector<client::Submitted>& sets, const std::string& path, bool in_full) {
  constexpr std::size_t buffer_size = std::size_t{1} << 16;
  const os::File file = path == "-" ? os::File{} : os::File{path, O_WRONLY | O_CREAT | O_TRUNC, 0666};
  const int fd = file ? file.fd() : STDOUT_FILENO;
  std::string out;
  for (const client::Submitted& set : sets) {
    const submit::JobMaker maker = maker_of(set);
    const classad::Ad first = maker.make(0);
    for (std::uint32_t proc = 0; proc < maker.job_count(); ++proc) {
      if (in_full) {
        out += classad::to_long_form(maker.make(proc));
      } else if (proc == 0) {
        for (const classad::Attribute& attribute : first.attributes()) append_line(out, attribute);
      } else {
        append_differences(out, maker.make(proc), first);
      }
      out += '\n';
      if (out.size() < buffer_size) continue;
      os::write_all(fd, out, path);
      out.clear();
    }
  }
  os::write_all(fd, out, path);
}

void print_ads(const std::vector<client::Submitted>& sets) {
  for (const client::Submitted& set : sets) {
    const submit::JobMaker maker = maker_of(set);
    for (std::uint32_t proc = 0; proc < maker.job_count(); ++proc) {
      fmt::print("\n** Proc {}.{}:\n{}", set.info.id(), proc, classad::to_long_form(maker.make(proc)));
    }
  }
  fmt::print("\n");
}

void print_summary(const std::vector<client::Submitted>& sets, std::string_view done) {
  for (const client::Submitted& set : sets) fmt::print("{}", std::string(set.info.job_count(), '.'));
  fmt::print("\n");
  for (const client::Submitted& set : sets) {
    fmt::print("{} job(s) {} to cluster {}.\n", set.info.job_count(), done, set.info.id());
  }
}

std::vector<client::Submitted> rehearse(const CommandLine& line, const submit::Description& description,
                                        const std::string& ads_path) {
  if (description.file && is_same_file(*description.file, ads_path)) {
    throw UsageError{"the ClassAds would overwrite the submit file"};
  }
  std::vector<client::Submitted> sets = client::rehearse_file(description, checks_of(line));
  write_ads(sets, ads_path, line.has("dump"));
  return sets;
}

void report(const CommandLine& line, const std::vector<client::Submitted>& sets, bool is_verbose) {
  if (line.has("terse")) {
    for (const client::Submitted& set : sets)
      fmt::print("{0}.0 - {0}.{1}\n", set.info.id(), set.info.job_count() - 1);
    return;
  }
  fmt::print("{}", line.has("dry-run") ? "Dry-Run job(s)"
                   : line.has("dump")  ? "Storing job ClassAd(s)"
                                       : "Submitting job(s)");
  if (is_verbose) {
    print_ads(sets);
  } else {
    print_summary(sets, line.has("dry-run") ? "dry-run" : "submitted");
  }
}

int run(const CommandLine& line) {
  if (line.has("dry-run") && line.has("dump")) throw UsageError{"-dry-run and -dump cannot be used together"};
  const std::optional<std::string_view> ads_path = line.value(line.has("dump") ? "dump" : "dry-run");
  submit::Description description = describe(line);
  const bool is_verbose = line.has("verbose") || description.file == "-";
  if (!description.file && ads_path && *ads_path != "-") {
    throw UsageError{
        fmt::format("{} is where the ClassAds go, and no submit file follows; write `-dry-run - FILE`, "
                    "or name `-` for standard input",
                    macro::backquoted(*ads_path))};
  }
  const bool is_interactive = line.has("interactive");
  if (!description.file && !description.queue && !is_interactive) description.file = "-";
  if (ads_path) {
    report(line, rehearse(line, description, std::string{*ads_path}), is_verbose);
    return 0;
  }

  if (is_interactive) interactive::defer_interrupts();
  client::Pool pool;
  const std::vector<client::Submitted> sets = client::submit_file(pool, description, checks_of(line));
  report(line, sets, is_verbose);
  return is_interactive && !sets.empty() ? enter_interactive_job(pool, {sets.front().info.id(), 0}) : 0;
}

}  // namespace

int run_on_files(const Usage& command, std::span<const std::string_view> arguments,
                 int (*body)(const CommandLine&)) {
  const std::optional<CommandLine> line = CommandLine::parse(command, arguments);
  try {
    return line ? body(*line) : 0;
  } catch (const macro::Error& error) {
    fmt::print(stderr, "{}\n", error.what());
    return 1;
  }
}

int submit(std::span<const std::string_view> arguments) { return run_on_files(usage, arguments, run); }

}  // namespace roost::condor

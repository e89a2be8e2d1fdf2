#include "dialects/condor/submit_dag.h"

#include <cstdio>
#include <filesystem>
#include <limits>
#include <set>

#include <fmt/core.h>

#include "client/dags.h"
#include "dag/rescue.h"
#include "dialects/condor/submit.h"
#include "macro/input.h"
#include "macro/lines.h"
#include "macro/statement.h"
#include "os/error.h"
#include "os/exists.h"
#include "os/file.h"
#include "os/spawn.h"
#include "text/printable.h"
#include "text/strings.h"

namespace roost::condor {
namespace {

constexpr std::string_view one_pool = "roost submits to one pool, which ROOST_HOME chooses";

constexpr auto flags = std::to_array<Flag>({
    {"force", 1, "", "Start afresh: overwrite the side files, and rename the rescue files"},
    {"update_submit", 2, "", "Overwrite FILE.condor.sub, but keep its limits"},
    {"no_submit", 4, "", "Only check the DAG and write FILE.condor.sub"},
    {"maxjobs", 4, "<count>", "Queue the jobs of this many nodes at most; 0 is no limit"},
    {"maxidle", 4, "<count>", "Queue no more while this many jobs wait; the default is 1000"},
    {"maxpre", 5, "<count>", "Run this many PRE scripts at most; the default is 20"},
    {"maxpost", 5, "<count>", "The same for POST scripts"},
    {"maxhold", 4, "<count>", "The same for HOLD scripts"},
    {"batch-name", 1, "<name>", "Name the DAG and its jobs"},
    alias("batch_name", 6, "batch-name"),
    alias("batchname", 6, "batch-name"),
    {"priority", 1, "<number>", "Add this to each node's priority"},
    {"usedagdir", 2, "", "Start each DAG file's paths at its own folder"},
    {"outfile_dir", 1, "<folder>", "Where FILE.dagman.out goes"},
    {"config", 1, "<file>", "Read DAGMAN_ settings from it"},
    {"append", 1, "<line>", "Add a line to FILE.condor.sub; may be repeated"},
    {"insert_sub_file", 8, "<file>", "Add its lines to FILE.condor.sub"},
    {"notification", 3, "<when>", "One mail for the whole DAG: Always, Complete, Error, Start or Never"},
    {"suppress_notification", 3, "", "Give every node `notification = never`"},
    {"dont_suppress_notification", 6, "", "Leave that to each node, which is the default"},
    {"import_env", 2, "", "Give the driver, and so its scripts, all of your environment"},
    {"include_env", 3, "<a,b,c>", "Give it these of your variables"},
    {"insert_env", 8, "<a=1;b=2>", "Give it these variables"},
    {"autorescue", 2, "<0|1>", "Whether to resume from the latest rescue file; the default is 1"},
    {"dorescuefrom", 5, "<number>", "Resume from this rescue file"},
    {"load_save", 1, "<file>", "Resume from this save point"},
    {"dorecovery", 5, "", "Carry on where a driver that died has left off"},
    {"alwaysrunpost", 3, "", "Run a POST script even if the PRE script has failed"},
    {"dontalwaysrunpost", 5, "", "Do not, which is the default"},
    {"do_recurse", 4, "", "Check the sub-DAGs now, and write their FILE.condor.sub too"},
    {"no_recurse", 4, "", "Leave each until its turn, which is the default"},
    {"debug", 2, "<level>", "How much FILE.dagman.out says, from 0 to 7"},
    // Errors are always in full, and the driver is of this command's own release.
    {"verbose", 4},
    alias("v", 1, "verbose"),
    {"allowversionmismatch", 6},
    {"dagman", 3, "<path>"},
    {"submitmethod", 3, "<number>"},
    {"noeventchecks", 3},
    {"allowlogerror", 6},
    unsupported("remote", 1, one_pool),
    unsupported("schedd-daemon-ad-file", 8, one_pool),
    unsupported("schedd-address-file", 8, one_pool),
    unsupported("dumprescue", 2, "-no_submit checks a DAG, and `roost show --dot` draws one"),
    unsupported("valgrind", 3, "write FILE.condor.sub with -no_submit, and edit its executable"),
});

constexpr Usage usage{"condor_submit_dag", "[options] <file>...", flags, true};

constexpr std::string_view rule = "-----------------------------------------------------------------------";

template <typename Number>
std::optional<Number> number_of(const CommandLine& line, std::string_view flag,
                                Number most = std::numeric_limits<Number>::max()) {
  const auto number = line.number(flag, std::numeric_limits<Number>::min());
  if (number > most) throw UsageError{fmt::format("-{} must be at most {}", flag, most)};
  return number ? std::optional{static_cast<Number>(*number)} : std::nullopt;
}

/// By the later of two flags that contradict each other.
std::optional<bool> choice_of(const CommandLine& line, std::string_view yes, std::string_view no) {
  std::optional<bool> choice;
  for (const Argument& argument : line.arguments()) {
    if (argument.flag == yes || argument.flag == no) choice = argument.flag == yes;
  }
  return choice;
}

dag::Options options_of(const CommandLine& line) {
  const std::vector<std::string_view> files = line.operands();
  if (files.empty()) throw UsageError{"no dag file specified; see condor_submit_dag -help"};
  const auto text_of = [&](std::string_view flag) { return std::string{line.value(flag).value_or("")}; };
  dag::Options options{
      .files = {files.begin(), files.end()},
      .config_file = text_of("config"),
      .uses_dag_folder = line.has("usedagdir"),
      .output_folder = text_of("outfile_dir"),
      .max_jobs = number_of<std::uint32_t>(line, "maxjobs"),
      .max_idle = number_of<std::uint32_t>(line, "maxidle"),
      .max_pre = number_of<std::uint32_t>(line, "maxpre"),
      .max_post = number_of<std::uint32_t>(line, "maxpost"),
      .max_hold = number_of<std::uint32_t>(line, "maxhold"),
      .always_runs_post = choice_of(line, "alwaysrunpost", "dontalwaysrunpost"),
      .suppresses_notification = choice_of(line, "suppress_notification", "dont_suppress_notification"),
      .rescues = number_of<bool>(line, "autorescue"),
      .rescue_from = number_of<std::uint32_t>(line, "dorescuefrom").value_or(0),
      .save_file = text_of("load_save"),
      .recovers = line.has("dorecovery"),
      .forces = line.has("force"),
      .priority = number_of<int>(line, "priority").value_or(0),
      .batch_name = text_of("batch-name"),
      .debug_level = number_of<std::uint8_t>(line, "debug", 7).value_or(dag::Options{}.debug_level)};

  if (options.rescue_from > 0 && !os::exists(dag::rescue_path(options, options.rescue_from))) {
    throw UsageError{fmt::format("-dorescuefrom {} specified, but rescue DAG file {} does not exist",
                                 options.rescue_from,
                                 text::printable(dag::rescue_path(options, options.rescue_from)))};
  }
  if (!options.output_folder.empty() && !std::filesystem::is_directory(options.output_folder))
    throw UsageError{fmt::format("-outfile_dir {} is no folder", text::printable(options.output_folder))};
  return options;
}

void add_line(dag::DriverJob& job, std::string_view flag, std::string_view line) {
  if (macro::after_keyword(text::trim(line), "queue"))
    throw UsageError{fmt::format("-{} cannot add a queue statement", flag)};
  job.lines.emplace_back(line);
}

dag::DriverJob job_of(const CommandLine& line) {
  dag::DriverJob job = client::new_driver_job();
  job.notification = line.value("notification").value_or("");
  job.imports_environment = line.has("import_env");
  for (const std::string_view list : line.values("include_env")) {
    for (const std::string_view name : text::split(list)) job.inherited_variables.emplace_back(name);
  }
  for (const std::string_view list : line.values("insert_env")) {
    if (const auto faulty = dag::add_assignments(list, job.environment))
      throw UsageError{fmt::format("-insert_env needs NAME=VALUE, not '{}'", text::printable(*faulty))};
  }
  if (const auto path = line.value("insert_sub_file")) {
    macro::Lines lines{macro::load_file(std::string{*path})};
    while (const auto each = lines.next_raw()) add_line(job, "insert_sub_file", each->text);
  }
  for (const std::string_view each : line.values("append")) add_line(job, "append", each);
  return job;
}

void warn_of_idle_flags(const CommandLine& line) {
  for (const std::string_view flag : {"dagman", "submitmethod", "noeventchecks", "allowlogerror"}) {
    if (line.has(flag))
      fmt::print(stderr, "warning: -{} is ignored, since roost has a driver of its own\n", flag);
  }
}

/// In HTCondor's words, which tools look for.
bool tell_of_files_in_the_way(const dag::SideFiles& files) {
  bool found = false;
  for (const std::string& path : {files.submit, files.output, files.error, files.log}) {
    if (!os::exists(path)) continue;
    fmt::print(stderr, "ERROR: \"{}\" already exists.\n", text::printable(path));
    found = true;
  }
  if (found) {
    fmt::print(
        stderr,
        "\nSome file(s) needed by condor_dagman already exist. Either rename them, use \"-f\" to start "
        "afresh,\nor use \"-update_submit\" to update the submit file and continue.\n");
  }
  return found;
}

/// Checks the DAGs that a DAG runs, and writes their submit files.
class Recursion {
 public:
  explicit Recursion(const dag::DriverJob& job) : job_{job} {}

  void descend(const dag::Options& outer, const dag::Dag& dag, const std::string& root) {
    for (const dag::Node& node : dag.nodes) {
      if (node.description->kind != dag::Description::Kind::subdag) continue;
      const std::string folder = macro::resolve_path(root, node.folder);
      const std::string path = macro::resolve_path(folder, node.description->text);
      if (!seen_.insert(std::filesystem::weakly_canonical(path)).second) continue;
      macro::load_file(path, node.description->position);  // So that the fault of a missing one has its line.

      dag::Options options = dag::for_subdag(outer, node.description->text);
      const dag::Dag inner = dag::read(options, folder);
      const std::string submit_file = macro::resolve_path(folder, dag::SideFiles{options}.submit);
      if (!options.forces) dag::keep_throttles(options, submit_file);
      os::write_file(submit_file, dag::submit_file_text(options, inner, job_));
      descend(options, inner, folder);
    }
  }

 private:
  const dag::DriverJob& job_;
  std::set<std::filesystem::path> seen_;
};

void print_files(const dag::SideFiles& files) {
  fmt::print("\n{}\n", rule);
  const auto print = [](std::string_view what, const std::string& path) {
    fmt::print("{:51}: {}\n", what, text::printable(path));
  };
  print("File for submitting this DAG to HTCondor", files.submit);
  print("Log of DAGMan debugging messages", files.debug);
  print("Log of HTCondor library output", files.output);
  print("Log of HTCondor library error messages", files.error);
  print("Log of the life of condor_dagman itself", files.log);
  fmt::print("\n");
}

int run(const CommandLine& line) {
  dag::Options options = options_of(line);
  const dag::DriverJob job = job_of(line);
  warn_of_idle_flags(line);
  const dag::SideFiles files{options};
  std::optional<client::Pool> pool;
  if (!line.has("no_submit")) pool.emplace();
  client::refuse_second_driver(options, pool ? &*pool : nullptr);

  const auto [dag, starting_point] = client::check_dag(options);
  if (options.forces) {
    client::forget_earlier_runs(options);
  } else if (line.has("update_submit")) {
    dag::keep_throttles(options, files.submit);
  } else if (starting_point.empty() && !options.recovers && tell_of_files_in_the_way(files)) {
    return 1;
  }
  if (choice_of(line, "do_recurse", "no_recurse") == true) Recursion{job}.descend(options, dag, "");
  if (!starting_point.empty() && options.save_file.empty() && options.rescue_from == 0)
    fmt::print("Running rescue DAG {}\n", dag::last_rescue_number(options, dag.settings));

  if (pool) {
    const client::Submitted driver = client::submit_dag(*pool, options, dag, job);
    fmt::print("Submitting job(s).\n1 job(s) submitted to cluster {}.\n", driver.info.id());
    print_files(files);
  } else {
    os::write_file(files.submit, dag::submit_file_text(options, dag, job));
    print_files(files);
    fmt::print(
        "-no_submit given, not submitting DAG to HTCondor. You can do this with:\n\"condor_submit {}\"\n",
        text::printable(files.submit));
  }
  fmt::print("{}\n", rule);
  return 0;
}

}  // namespace

int submit_dag(std::span<const std::string_view> arguments) { return run_on_files(usage, arguments, run); }

int dagman(std::span<const std::string_view> arguments) {
  static constexpr auto own_flags = std::to_array<Flag>({
      {"dag", 3, "<file>", "The DAG to run. condor_submit_dag writes this and the other arguments"},
  });
  // One word can only be -help, -version or a mistake.
  if (arguments.size() == 1 &&
      !CommandLine::parse({"condor_dagman", "-dag <file> [options]", own_flags, true}, arguments))
    return 0;
  std::vector<std::string> words{"condor_dagman"};
  words.insert(words.end(), arguments.begin(), arguments.end());
  const std::string program = client::driver_program();
  ::execv(program.c_str(), os::exec_array(words).data());
  os::throw_errno("run", program);
}

}  // namespace roost::condor

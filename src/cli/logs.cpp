#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <set>

#include <fmt/core.h>

#include "ads/values.h"
#include "cli/arguments.h"
#include "cli/commands.h"
#include "cli/dag_state.h"
#include "cli/json.h"
#include "cli/relay.h"
#include "cli/wording.h"
#include "client/dags.h"
#include "model/node_placeholder.h"
#include "os/file.h"
#include "term/harmless.h"
#include "term/width.h"
#include "text/printable.h"

namespace roost::cli {
namespace {

bool has_files_for_each_slot(const Job& job) {
  const std::string names = ads::string_of(job.ad, "Out") + ads::string_of(job.ad, "Err");
  return !job.record.mates().empty() && names.find(node_placeholder) != std::string::npos;
}

class Printer {
 public:
  Printer(Jobs& jobs, const Arguments& arguments, bool is_one_of_many)
      : jobs_{jobs},
        arguments_{arguments},
        last_lines_{arguments.number("tail", 0)},
        has_titles_{is_one_of_many} {}

  void print(Job job) {
    Relay relay{jobs_, std::move(job)};
    const auto to = [&](int fd) {
      return [this, fd, &relay](std::string_view bytes) { write(relay.job(), fd, bytes); };
    };
    const bool only_errors = arguments_.has("stderr");
    if (!only_errors) relay.connect(Stream::output, to(STDOUT_FILENO), last_lines_);
    if (!arguments_.has("stdout"))
      relay.connect(Stream::error, to(only_errors ? STDOUT_FILENO : STDERR_FILENO), last_lines_);
    if (!relay.is_connected()) return;

    has_files_ = true;
    if (arguments_.has("follow")) {
      if (!has_titles_ && relay.job().record.phase() == protocol::WAITING) hint(state_of(relay.job()));
      relay.follow();
    } else {
      relay.drain();
    }
    if (!has_titles_ && has_files_for_each_slot(relay.job())) {
      end_line();
      hint("That is slot 0's. Each other slot has files of its own, with its number for $(Node).");
    }
    if (!has_titles_ && (!last_written_ || arguments_.has("follow"))) {
      end_line();
      hint(state_of(relay.job()) + (last_written_ ? "" : " It has written nothing."));
    }
  }

  /// A stream that the job does not keep, or that was not asked for, is null.
  Json to_json(Job job) {
    Relay relay{jobs_, std::move(job)};
    const auto gather = [&](Stream stream, std::optional<std::string>& text) {
      if (!stream_path(relay.job(), stream).empty()) text.emplace();
      relay.connect(stream, [&text](std::string_view bytes) { text->append(bytes); }, last_lines_);
    };
    std::optional<std::string> output, error;
    if (!arguments_.has("stderr")) gather(Stream::output, output);
    if (!arguments_.has("stdout")) gather(Stream::error, error);
    if (arguments_.has("follow")) relay.follow();
    relay.drain();
    return Json::object({{"id", to_string(relay.job().id)}, {"stdout", output}, {"stderr", error}});
  }

  bool has_files() const { return has_files_; }

 private:
  std::string state_of(const Job& job) {
    const std::string reason = jobs_.reason(job);
    const protocol::Phase phase = job.record.phase();
    const std::string_view verb = phase == protocol::SUCCEEDED || phase == protocol::FAILED ? ""
                                  : phase == protocol::CANCELLED                            ? "was "
                                                                                            : "is ";
    return fmt::format("Job {} {}{}{}.", to_string(job.id), verb, state_name(phase),
                       reason.empty() ? "" : ": " + reason);
  }

  void write(const Job& job, int fd, std::string_view bytes) {
    if (std::exchange(last_written_, job.id) != job.id && has_titles_) {
      // On standard error, so that standard output is the jobs' own and nothing else.
      const std::string node = ads::string_of(job.ad, "DAGNodeName");
      const std::string title = text::printable(fmt::format(
          "{}  {}{}", to_string(job.id), node.empty() ? "" : node + ": ", short_command_line(job.ad)));
      const std::size_t room =
          display_.columns ? std::max<std::size_t>(*display_.columns, 30) - 8 : title.size();
      end_line();
      os::write_all(
          STDERR_FILENO,
          display_.paint(term::Style::bold, fmt::format("==> {} <==", term::cut_to_width(title, room))) +
              '\n');
    }
    const bool must_be_harmless = !jobs_.pool().caller().owns(job.set) && ::isatty(fd) != 0;
    os::write_all(fd, must_be_harmless ? term::harmless(bytes) : bytes,
                  fd == STDOUT_FILENO ? "standard output" : "standard error");
    is_in_a_line_ = !bytes.ends_with('\n');
  }

  void end_line() {
    if (std::exchange(is_in_a_line_, false) && display_.is_terminal()) os::write_all(STDERR_FILENO, "\n");
  }

  Jobs& jobs_;
  const Arguments& arguments_;
  std::optional<std::uint64_t> last_lines_;
  bool has_titles_;
  term::Display display_ = term::Display::of(STDERR_FILENO);
  std::optional<JobId> last_written_;
  bool is_in_a_line_ = false;
  bool has_files_ = false;
};

/// Visits the jobs of a selection, with those of a DAG's nodes before its driver. Of a node that has been
/// retried, that is its latest try.
class Walk {
 public:
  using Visitor = std::function<void(JobId, const protocol::JobRecord&)>;

  Walk(Jobs& jobs, bool follows, Visitor visit) : jobs_{jobs}, follows_{follows}, visit_{std::move(visit)} {}

  void through(const Selection& selection) {
    jobs_.for_each(selection, [&](JobId id, const protocol::JobRecord& record) {
      const protocol::SetInfo& set = selection.sets().at(id.set);
      client::is_dag_driver(set) ? through_dag(set) : visit_(id, record);
      return true;
    });
  }

 private:
  void through_dag(const protocol::SetInfo& set) {
    protocol::Watch watch;
    *watch.mutable_selection() = to_message({set.id(), 0, 1});
    for (;;) {
      const Job driver = jobs_.fetch({set.id(), 0});
      const auto start = std::chrono::steady_clock::now();
      const Selection nodes = new_nodes(set);
      // Reading a large DAG takes a while, and must not be all that we do.
      const auto pause = std::chrono::floor<Duration>(4 * (std::chrono::steady_clock::now() - start));
      watch.set_timeout_ms(static_cast<std::uint32_t>(std::max(pause, Duration{250}).count()));
      through(nodes);
      if (!follows_ || !is_under_way(driver.record)) return visit_(driver.id, driver.record);
      *watch.mutable_seen() = jobs_.pool().watch(watch);
    }
  }

  Selection new_nodes(const protocol::SetInfo& driver) {
    std::vector<SetId> sets;
    if (const std::optional<DagState> state = DagState::if_known(jobs_, driver)) {
      for (const dag::NodeProgress& node : state->progress().nodes) {
        if (node.set != 0 && seen_.insert(node.set).second) sets.push_back(node.set);
      }
    }
    return Selection::known(jobs_.pool(), sets);
  }

  Jobs& jobs_;
  bool follows_;
  Visitor visit_;
  std::set<SetId> seen_;
};

int logs(const Arguments& arguments) {
  arguments.forbid_together("stdout", "stderr");
  arguments.forbid_together("follow", "failed");
  client::Pool pool;
  if (arguments.has("follow")) pool.outlast_outages();
  const auto& ids = arguments.operands();
  const Selection selection = ids.empty() ? Selection::latest(pool) : Selection::named(pool, ids);
  if (selection.empty()) throw no_jobs_yet(pool);
  selection.require_rights(pool.caller(), "read its output");

  Jobs jobs{pool};
  const bool are_many = selection.job_count() > 1 || client::is_dag_driver(selection.sets().begin()->second);
  const bool only_failed = arguments.has("failed");
  const bool only_started = are_many && !arguments.has("follow");
  Printer printer{jobs, arguments, are_many};
  term::Output out{STDOUT_FILENO};
  JsonList list{out};
  const bool is_json = arguments.has("json");
  bool found_any = false;
  const auto print = [&](JobId id, const protocol::JobRecord& record) {
    if ((only_failed && record.phase() != protocol::FAILED) || (only_started && !record.has_run())) return;
    found_any = true;
    is_json ? list.add(printer.to_json(jobs.make(id, record))) : printer.print(jobs.make(id, record));
  };
  Walk{jobs, arguments.has("follow"), print}.through(selection);

  if (is_json) {
    list.finish();
    out.flush();
    return 0;
  }
  if (!found_any)
    note(fmt::format("no job of {} has {}", selection.ids(), only_failed ? "failed" : "started"));
  if (!found_any || printer.has_files()) return 0;
  if (selection.sets().begin()->second.is_interactive()) {
    throw std::runtime_error{fmt::format(
        "{0} is interactive, and keeps no output; while it runs, `roost attach {0}` shows the latest",
        selection.ids())};
  }
  const std::string_view line = arguments.has("stderr") ? "error" : "output";
  throw std::runtime_error{
      fmt::format("{0} keeps no {1}; a submit file keeps it with a line such as `{1} = job.$(Process).{2}`",
                  selection.ids(), line, line.substr(0, 3))};
}

constexpr Flag flags[] = {
    {"follow", "", "Go on printing until the jobs have finished or are held", 'f'},
    {"tail", "N", "Only the last N lines of each file", 'n', "lines last"},
    {"failed", "", "Only the jobs that failed"},
    {"stdout", "", "Only standard output", 0, "output out"},
    {"stderr", "", "Only standard error, on standard output", 0, "error err"},
    json_flag,
};

constexpr Example examples[] = {
    {"roost logs -f", "Follow the latest job"},
    {"roost logs --failed --tail 5 12", "The last words of each job of set 12 that failed"},
    {"roost logs --stdout 12 > all.txt", "Gather a sweep's results, in the order of its items"},
};

}  // namespace

constexpr Command logs_command{
    .name = "logs",
    .elsewhere = "output out cat tail follow",
    .summary = "Print what jobs have written",
    .operands = "[ID...]",
    .description =
        "A job's standard output goes to standard output, and its standard error to standard error. Many "
        "jobs come one after another, each under a title on standard error. Without an id, it is your "
        "latest set. A DAG stands for its nodes.\n"
        "Only its owner and the administrators can read a job's output.",
    .flags = flags,
    .examples = examples,
    .run = logs,
};

}  // namespace roost::cli

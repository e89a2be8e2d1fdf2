#include <algorithm>
#include <cstdio>
#include <cstdlib>

#include <fmt/core.h>

#include "dialects/torque/commands.h"
#include "dialects/torque/flags.h"
#include "dialects/torque/job_tables.h"
#include "dialects/torque/queue_status.h"
#include "text/strings.h"

namespace roost::torque {
namespace {

using Kind = JobLayout::Kind;

constexpr Usage usage{"qstat", "1aBcCeE:fgGij:lMnqQrRstu:W:x",
                      R"(Shows jobs, queues or the server, as Torque's qstat does.

Usage: qstat [-f [-1] | -x] [-c] [-t] [<job> | <destination>]...
       qstat [-a | -i | -r] [-u <users>] [-n [-1]] [-s] [-t] [-G | -M] [-R] [<job> | <destination>]...
       qstat -Q [-f [-1]] [<destination>...]
       qstat -q [-G | -M] [<destination>...]
       qstat -B [-f [-1]] [<server>...]

A job is 7, an array 7[] and its task 7[2], each with or without .server. A destination is queue, @server
or queue@server. A finished job is listed as C for KEEP_COMPLETED, which is 5 minutes unless set.

  -f          Every attribute
  -x          Every attribute, in XML
  -C          With -f: only the name, owner, usage, state and queue
  -1          With -f: no folding of long lines. With -n: the nodes on the job's line
  -t          Each task of an array
  -c          No finished jobs
  -l          Ids and names in full
  -e          Only execution queues, as all of roost's are
  -a          All jobs, in the wide table
  -i          Jobs that are not running, in the wide table
  -r          Running and suspended jobs, in the wide table
  -u <users>  The jobs of user[@host],...; in the wide table unless -f or -x is given
  -n          The wide table, with each job's nodes
  -s          The wide table, with each job's comment, which says why it waits
  -R          The wide table, with Torque's columns for reserved disk
  -G          Sizes in gigabytes
  -M          Sizes in megawords of 8 bytes
  -Q          Queues, with their jobs in each state
  -q          Queues, with their limits
  -B          The server
  --version   The release of Torque that is followed, and roost's own
)"};

/// The first of these flags that is given, or 0.
char first_of(const Flags& flags, std::string_view letters) {
  const auto found =
      std::ranges::find_if(letters, [&](char letter) { return flags.find(letter).has_value(); });
  return found == letters.end() ? '\0' : *found;
}

void check_flags(const Flags& flags) {
  if (flags.find('j')) {
    throw UsageError{
        "-j is Grid Engine's, and this is Torque's command because SGE_ROOT is not set. To switch: "
        "eval \"$(roost env gridengine)\""};
  }
  if (flags.find('g')) throw UsageError{"-g is not supported: `roost gpus` shows the use of the cards"};
  // Each flag, and those that rule it out.
  constexpr std::string_view conflicts[] = {"airq", "irq", "rq", "GM", "qfBQ", "QBairunsRGM", "BairunsRGM"};
  for (const std::string_view conflict : conflicts) {
    if (const char other = first_of(flags, conflict.substr(1)); other != '\0' && flags.find(conflict.front()))
      throw UsageError{fmt::format("conflicting options: -{} and -{}", conflict.front(), other)};
  }
  if (flags.find('1') && first_of(flags, "fnx") == '\0') throw UsageError{"-1 needs -f or -n"};
}

/// Warns of each of these flags that is given.
void pass_over(const Flags& flags, std::string_view letters, std::string_view why) {
  for (const char letter : letters) {
    if (flags.find(letter)) fmt::print(stderr, "qstat: warning: -{} has no effect {}\n", letter, why);
  }
}

Folding folding_of(const Flags& flags) { return flags.find('1') ? Folding::none : Folding::at_78_columns; }

SizeStyle sizes_of(const Flags& flags) {
  if (flags.find('G')) return SizeStyle::gigabytes;
  return flags.find('M') ? SizeStyle::megawords : SizeStyle::as_it_is;
}

Kind kind_of(const Flags& flags) {
  if (const char wide = first_of(flags, "airnsRGM")) {
    pass_over(flags, "fx", fmt::format("with -{}", wide));
    return Kind::alternative;
  }
  if (flags.find('x')) return Kind::xml;
  if (flags.find('f')) return flags.find('C') ? Kind::condensed : Kind::full;
  return flags.find('u') ? Kind::alternative : Kind::summary;
}

/// Prints the jobs of one operand after another, under one head.
class JobPrinter {
 public:
  JobPrinter(const Server& server, const Flags& flags)
      : server_{server},
        layout_{.kind = kind_of(flags),
                .folding = folding_of(flags),
                .keeps_whole_names = flags.find('l').has_value(),
                .shows_nodes = flags.find('n').has_value(),
                .shows_comments = flags.find('s').has_value(),
                .shows_disk = flags.find('R').has_value(),
                .sizes = sizes_of(flags)},
        hides_finished_{flags.find('c') || std::getenv("PBS_QSTAT_NO_COMPLETE") != nullptr} {
    filter_.lists_tasks = flags.find('t').has_value();
    if (const auto users = flags.find('u')) filter_.users = parse_users(*users);
    if (hides_finished_) filter_.states = "EHQRSW";
    if (flags.find('i')) filter_.states = "EHQW";
    if (flags.find('r')) filter_.states = "RS";
  }

  /// These return an exit status.
  int print_destination(std::string_view destination) {
    JobQuery query = filter_;
    query.queue = queue_of(destination);
    if (!query.queue.empty() && !server_.has_queue(query.queue))
      return report("qstat", Refusal::unknown_queue, destination);
    print(std::move(query));
    return 0;
  }

  /// A job that is asked for by its id is shown whatever its state and owner.
  int print_job(std::string_view operand) {
    const std::optional<Id> id = Id::parse(operand);
    if (!id) return report_malformed_id("qstat", operand);
    JobQuery query{.selection = selection_of(*id), .lists_tasks = filter_.lists_tasks || id->task};
    if (!query.selection.ranges().empty() && print(std::move(query))) return 0;
    return report("qstat", Refusal::unknown_job, id->text(server_.name()));
  }

  void finish(int status) {
    if (layout_.kind == Kind::xml && status == 0) begin();
    if (has_begun_) write(layout_.tail());
  }

 private:
  /// No ranges if there is no such task.
  protocol::Selection selection_of(const Id& id) const {
    if (!id.task) return client::select(std::array{JobPattern{id.set}});
    const std::optional<posix::KnownSet> set = posix::find_set(server_.pool, id.set, first_task);
    const std::optional<std::uint32_t> proc =
        set && set->tasks ? set->tasks->proc_of(*id.task) : std::nullopt;
    return proc ? client::select(std::array{JobPattern{id.set, proc}}) : protocol::Selection{};
  }

  /// Returns whether there was any such job.
  bool print(JobQuery query) {
    layout_.complete(query);
    bool found_any = false;
    const auto describe = [&](const ListedJob& job) {
      found_any = true;
      return hides_finished_ && job.state == 'C' ? "" : layout_.describe(job);
    };
    for (const std::string& text : describe_jobs(server_, query, describe)) {
      begin();
      write(text);
    }
    return found_any;
  }

  void begin() {
    if (!std::exchange(has_begun_, true)) write(layout_.head(server_));
  }

  static void write(std::string_view text) { fmt::print("{}", text); }

  const Server& server_;
  JobLayout layout_;
  bool hides_finished_;
  JobQuery filter_;
  bool has_begun_ = false;
};

int show_jobs(const Server& server, const Flags& flags) {
  JobPrinter printer{server, flags};
  int status = flags.operands.empty() ? printer.print_destination("") : 0;
  for (const std::string& operand : flags.operands) {
    const std::string_view word = text::trim(operand);
    const bool is_job =
        !word.empty() && text::is_digit(word.front()) && server.find_queue(queue_of(word)) == nullptr;
    const int outcome = is_job ? printer.print_job(word) : printer.print_destination(word);
    if (status == 0) status = outcome;
  }
  printer.finish(status);
  return status;
}

std::string_view value_or(const Attributes& attributes, std::string_view name, std::string_view otherwise) {
  const std::string_view value = value_of(attributes, name);
  return value.empty() ? otherwise : value;
}

/// The table of -q.
void print_limits(const Server& server, const Census& census, std::span<const std::string> queues,
                  SizeStyle sizes) {
  fmt::print(
      "\nserver: {}\n\n"
      "Queue            Memory CPU Time Walltime Node  Run Que Lm  State\n"
      "---------------- ------ -------- -------- ----  --- --- --  -----\n",
      server.name());
  std::uint64_t running = 0, queued = 0;
  for (const std::string& queue : queues) {
    const Attributes settings = queue_settings(server, queue);
    const StateCounts jobs = census.of_queue(queue);
    fmt::print("{:16} {:>6}    --    {:>8}   --  {:3} {:3} {:>2}   E R\n", posix::one_word(queue),
               size_text(value_or(settings, "resources_max.mem", "--  "), sizes),
               value_or(settings, "resources_max.walltime", "--   "), jobs.in("RS"), jobs.in("QHW"),
               value_or(settings, "max_running", "--"));
    running += jobs.in("RS");
    queued += jobs.in("QHW");
  }
  fmt::print("{0:47}----- -----\n{0:47}{1:5} {2:5}\n", "", running, queued);
}

/// The columns Que to Ext of -Q and -B.
std::string state_columns(const StateCounts& jobs) {
  return fmt::format("{:5} {:5} {:5} {:5} {:5} {:5}", jobs.in("Q"), jobs.in("RS"), jobs.in("H"), jobs.in("W"),
                     0, jobs.in("E"));
}

/// The table of -Q.
void print_counts(const Server& server, const Census& census, std::span<const std::string> queues) {
  fmt::print(
      "Queue              Max    Tot   Ena   Str   Que   Run   Hld   Wat   Trn   Ext T   Cpt\n"
      "----------------   ---   ----    --    --   ---   ---   ---   ---   ---   --- -   ---\n");
  for (const std::string& queue : queues) {
    const StateCounts jobs = census.of_queue(queue);
    fmt::print("{:16} {:>5} {:6}   yes   yes {} E {:5}\n", posix::one_word(queue),
               value_or(queue_settings(server, queue), "max_running", "0"), jobs.total(), state_columns(jobs),
               jobs.in("C"));
  }
}

int show_queues(const Server& server, const Flags& flags) {
  const Census census{server};
  std::vector<std::string> queues = flags.operands.empty() ? census.queues() : std::vector<std::string>{};
  int status = 0;
  for (const std::string& destination : flags.operands) {
    const std::string_view queue = queue_of(destination);
    if (queue.empty()) {
      std::ranges::copy(census.queues(), std::back_inserter(queues));
    } else if (server.has_queue(queue)) {
      queues.emplace_back(queue);
    } else {
      status = report("qstat", Refusal::unknown_queue, destination);
    }
  }
  if (flags.find('f')) {
    for (const std::string& queue : queues) {
      const Attributes attributes = queue_attributes(server, queue, census.of_queue(queue));
      fmt::print("{}", full_text("Queue: " + queue, attributes, folding_of(flags)));
    }
  } else if (!queues.empty()) {
    flags.find('q') ? print_limits(server, census, queues, sizes_of(flags))
                    : print_counts(server, census, queues);
  }
  return status;
}

int show_server(const Server& server, const Flags& flags) {
  const StateCounts jobs = Census{server}.of_server();
  if (flags.find('f')) {
    fmt::print("{}",
               full_text("Server: " + server.name(), server_attributes(server, jobs), folding_of(flags)));
    return 0;
  }
  fmt::print(
      "Server             Max   Tot   Que   Run   Hld   Wat   Trn   Ext   Com Status    \n"
      "----------------   ---   ---   ---   ---   ---   ---   ---   ---   --- ----------\n"
      "{:16.16}     0 {:5} {} {:5} Active    \n",
      server.name(), jobs.total(), state_columns(jobs), jobs.in("C"));
  return 0;
}

int run(const Flags& flags) {
  check_flags(flags);
  pass_over(flags, "EW", "in roost, which has no extensions of a site's own");
  const char about = first_of(flags, "QqB");
  if (about != '\0') pass_over(flags, "cCnRstux", fmt::format("with -{}", about));
  client::Pool pool;
  const Server server{pool};
  if (about == '\0') return show_jobs(server, flags);
  return about == 'B' ? show_server(server, flags) : show_queues(server, flags);
}

}  // namespace

int qstat(std::span<const std::string_view> arguments) { return run_command(usage, arguments, run); }

}  // namespace roost::torque

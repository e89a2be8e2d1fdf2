#include "notify/letter.h"

#include <algorithm>
#include <set>

#include <fmt/core.h>

#include "cli/selection.h"
#include "cli/wording.h"
#include "client/dags.h"
#include "notify/mail.h"
#include "protocol/phases.h"
#include "term/width.h"
#include "text/calendar.h"
#include "text/printable.h"
#include "text/quantities.h"
#include "text/strings.h"

namespace roost::notify {
namespace {

using protocol::Notice;

constexpr std::size_t widest_name = 50, widest_reason = 80, widest_output = 200, most_in_digest = 200;

std::string cut(std::string_view text, std::size_t columns) {
  constexpr std::size_t bytes_per_column = 8;  // Combining marks fill none.
  return term::cut_to_width(plain(text.substr(0, columns * bytes_per_column)), columns);
}

bool is_dag(const Notice& notice) { return client::is_dag_driver(notice.set()); }
bool is_one_job(const Notice& notice) { return notice.set().job_count() == 1 && !is_dag(notice); }
bool is_summary(const Notice& notice) {
  return notice.kind() == Notice::ENDED || notice.kind() == Notice::HELD;
}
JobId id_of(const Notice::Job& job) { return protocol::first_job(job.jobs()); }

/// "job 12.3", "node fit"
std::string name_of(const Notice::Job& job) {
  return job.dag_node().empty() ? fmt::format("job {}", to_string(id_of(job)))
                                : fmt::format("node {}", cut(job.dag_node(), widest_name));
}

/// "Set 12 (sweep)"
std::string title_of(const Notice& notice) {
  const protocol::SetInfo& set = notice.set();
  return fmt::format("{} {} ({})",
                     is_dag(notice)       ? "DAG"
                     : is_one_job(notice) ? "Job"
                                          : "Set",
                     cli::set_id(set), cut(set.name().empty() ? set.command() : set.name(), widest_name));
}

/// What follows the title.
std::string news_of(const Notice& notice, const Details& details) {
  const Notice::Job& job = notice.job();
  const protocol::JobRecord& record = job.jobs().record();
  if (notice.kind() == Notice::STARTED) return "has started";
  if (notice.kind() == Notice::REQUEUED) return "was stopped, and will run again";
  if (is_one_job(notice) || (is_dag(notice) && notice.kind() == Notice::ENDED)) {
    const protocol::Phase phase = record.phase();
    const std::string_view verb = phase == protocol::CANCELLED   ? "was "
                                  : protocol::is_finished(phase) ? ""
                                                                 : "is ";
    const std::string why = details.nodes.empty() ? cli::recorded_reason(record) : details.nodes;
    return fmt::format("{}{}{}{}", verb, cli::state_name(phase),
                       why.empty()             ? ""
                       : details.nodes.empty() ? ": "
                                               : ", with ",
                       cut(why, widest_reason));
  }
  if (is_dag(notice) || notice.kind() == Notice::SUSPENDED) {
    return fmt::format("has a {} {}", cli::state_name(record.phase()), name_of(job));
  }
  return fmt::format("{}: {}", notice.kind() == Notice::HELD ? "cannot go on" : "has ended",
                     cli::describe(notice.set().counts()));
}

std::string usage_of(const launch::Usage& used) {
  if (used.peak_memory_kib() == 0) return "";
  return fmt::format(
      "{} of CPU time, {}{} of memory at most",
      cli::format_elapsed(Duration{used.user_cpu_ms() + used.system_cpu_ms()}),
      used.gpu_ms() == 0 ? "" : cli::format_elapsed(Duration{used.gpu_ms()}) + " of GPU time, ",
      text::format_size(used.peak_memory_kib(), text::SizeUnit::kib));
}

class Writer {
 public:
  Writer(const Notice& notice, const Details& details) : notice_{notice}, details_{details} {}

  Letter write() {
    const std::string headline = fmt::format("{} {}", title_of(notice_), news_of(notice_, details_));
    text_ = headline + ".\n\n";
    is_one_job(notice_) ? tell_of_job() : tell_of_set();
    if (is_summary(notice_) && !is_one_job(notice_)) list_troubles();
    show_endings();
    suggest_commands();
    return {headline, std::move(text_)};
  }

 private:
  /// Every line is indented, so that no user's text can pass for the start of a message.
  void fact(std::string_view label, std::string_view value) {
    if (!value.empty()) text_ += fmt::format("  {:10} {}\n", label, plain(value));
  }
  void time(std::string_view label, std::int64_t millis) {
    if (millis != 0) fact(label, text::calendar_time("%Y-%m-%d %H:%M:%S %Z", millis));
  }

  void tell_of_job() {
    const Notice::Job& job = notice_.job();
    const protocol::JobRecord& record = job.jobs().record();
    if (!protocol::is_finished(record.phase()) || cli::recorded_reason(record).size() > widest_reason)
      fact("Reason", cli::reason_and_remedy(id_of(job), record));
    if (record.phase() == protocol::SUCCEEDED) fact("Exit", fmt::format("status {}", record.exit().code()));
    fact("Command", job.command());
    fact("From", notice_.directory());
    fact("Machine", record.run().node());
    time("Submitted", notice_.set().submitted_at());
    time("Started", record.run().started_at());
    if (notice_.kind() == Notice::ENDED) time("Ended", notice_.at());
    if (record.wall_ms() > 0) {
      fact("Run time", cli::format_elapsed(Duration{record.wall_ms()}) +
                           (record.starts() > 1 ? fmt::format(" over {} starts", record.starts()) : ""));
    }
    fact("Used", usage_of(record.total_usage()));
    fact("Output", job.output());
    fact("Error", job.error());
    list_attributes(job, "\n");
  }

  void tell_of_set() {
    const protocol::SetInfo& set = notice_.set();
    if (!is_dag(notice_)) {
      fact("Jobs", is_summary(notice_) ? fmt::format("{}: {}", set.job_count(), cli::describe(set.counts()))
                                       : std::to_string(set.job_count()));
      fact("First job", set.command());
    }
    fact("File", details_.dag_file);
    fact("From", notice_.directory());
    time("Submitted", set.submitted_at());
    time("Started", notice_.kind() == Notice::STARTED ? notice_.at() : notice_.first_started_at());
    if (notice_.kind() == Notice::ENDED) time("Ended", notice_.at());
    if (notice_.wall_ms() > 0 && !is_dag(notice_))
      fact("Run time", cli::format_elapsed(Duration{notice_.wall_ms()}) + " in all");
    fact("Used", usage_of(notice_.usage()));
    list_attributes(notice_.job(), fmt::format("\nJob {} has:\n", to_string(id_of(notice_.job()))));
  }

  void list_attributes(const Notice::Job& job, std::string_view heading) {
    if (!job.attributes().empty()) text_ += heading;
    for (const protocol::Attribute& attribute : job.attributes())
      text_ += fmt::format("  {} = {}\n", plain(attribute.name()), plain(attribute.expression()));
  }

  /// A DAG's own files know best, since a script may fail a node, or excuse its job.
  void list_troubles() {
    const protocol::Counts& counts = notice_.set().counts();
    std::string list;
    std::uint64_t listed = 0, all = std::uint64_t{counts.failed()} + counts.held() + counts.cancelled();
    const auto add = [&](std::string_view which, std::string_view state, std::string_view what,
                         std::string_view why) {
      list +=
          fmt::format("  {}  {}  {}\n      {}\n", plain(which), state, cut(what, widest_output), plain(why));
    };
    if (!details_.nodes.empty()) {
      for (const auto& [name, state, reason] : details_.troubled_nodes)
        list += fmt::format("  node {}  {}\n      {}\n", plain(name), state, plain(reason));
      listed = details_.troubled_nodes.size();
      all = details_.troubled_node_count;
    } else {
      for (const Notice::Job& job : notice_.troubles()) {
        const protocol::JobRecord& record = job.jobs().record();
        if (is_dag(notice_) && job.jobs().set() == notice_.set().id()) continue;
        add(cli::range_id(protocol::range_of(job.jobs())), cli::state_name(record.phase()),
            job.dag_node().empty() ? job.command() : name_of(job),
            cli::reason_and_remedy(id_of(job), record));
        listed += job.jobs().count();
      }
    }
    if (listed == 0) return;
    text_ += fmt::format("\nWhat went wrong:\n{}", list);
    if (listed < all) text_ += fmt::format("  and {} more\n", all - listed);
  }

  /// A sweep's jobs often fail alike, and once is enough then.
  void show_endings() {
    if (!details_.nodes.empty() && details_.troubled_nodes.empty()) return;
    std::set<std::vector<std::string>> shown;
    for (const Notice::Job& job : notice_.troubles()) {
      const auto ending = details_.endings.find(telling_file(job));
      if (ending == details_.endings.end() || !shown.insert(ending->second).second) continue;
      text_ += fmt::format("\nThe last lines of {}'s {}:\n", name_of(job),
                           job.error().empty() ? "output" : "standard error");
      for (const std::string& line : ending->second)
        text_ += fmt::format("  | {}\n", cut(line, widest_output));
    }
  }

  void suggest_commands() {
    const protocol::SetInfo& set = notice_.set();
    const std::string id = cli::set_id(set);
    const auto suggest = [&](std::string_view purpose, std::string_view command, std::string_view operand) {
      text_ += fmt::format("  {:20} {} {}\n", purpose, command, plain(operand));
    };
    text_ += fmt::format("\nOn {}:\n", plain(set.host()));
    if (set.counts().failed() > 0) {
      suggest("To see why", "roost logs --failed", id);
      if (!is_dag(notice_)) suggest("To try again", "roost retry", id);
      if (!details_.dag_file.empty())
        suggest("To resume", "roost submit", text::printable_shell_word(details_.dag_file));
    }
    if (notice_.kind() == Notice::HELD)
      suggest("To let it go on", "roost release",
              is_dag(notice_) ? std::to_string(notice_.job().jobs().set()) : id);
    if (notice_.kind() == Notice::SUSPENDED)
      suggest("To let it go on", "condor_continue", to_string(id_of(notice_.job())));
    if (notice_.kind() == Notice::STARTED)
      suggest("To follow", is_one_job(notice_) ? "roost logs -f" : "roost wait", id);
    if (set.counts().succeeded() > 0 && !is_dag(notice_)) {
      suggest("For the output", "roost logs", id);
      suggest("For what was used", "roost report", id);
    }
    suggest("For the details", "roost show", id);
  }

  const Notice& notice_;
  const Details& details_;
  std::string text_;
};

}  // namespace

std::string_view event_name(const Notice& notice) {
  switch (notice.kind()) {
    case Notice::STARTED: return "started";
    case Notice::HELD: return "held";
    case Notice::SUSPENDED: return "suspended";
    case Notice::REQUEUED: return "requeued";
    default: return "ended";
  }
}

std::string_view state_of(const Notice& notice) {
  // A short job may be over before its start is heard of.
  return cli::state_name(notice.kind() == Notice::STARTED ? protocol::RUNNING
                                                          : cli::overall_phase(notice.set().counts()));
}

Letter write_letter(const Notice& notice, const Details& details) { return Writer{notice, details}.write(); }

Letter write_digest(std::span<const Notice> notices) {
  const auto is_bad_news = [](const Notice* notice) {
    return is_summary(*notice) && notice->set().counts().succeeded() < notice->set().job_count();
  };
  std::vector<const Notice*> in_order;
  in_order.reserve(notices.size());
  std::map<std::string_view, std::size_t> tally;
  for (const Notice& notice : notices) {
    in_order.push_back(&notice);
    ++tally[notice.kind() == Notice::ENDED ? state_of(notice) : event_name(notice)];
  }
  std::ranges::stable_partition(in_order, is_bad_news);

  std::vector<std::string> parts;
  parts.reserve(tally.size());
  for (const auto& [word, count] : tally) parts.push_back(fmt::format("{} {}", count, word));
  Letter letter{.subject = fmt::format("{} notifications: {}", notices.size(), text::join(parts, ", "))};
  letter.text = letter.subject + ".\nThey came too fast for a mail each.\n\n";
  for (const Notice* notice : std::span{in_order}.first(std::min(in_order.size(), most_in_digest)))
    letter.text += fmt::format("  {} {}\n", title_of(*notice), news_of(*notice, {}));
  if (in_order.size() > most_in_digest)
    letter.text += fmt::format("  and {} more\n", in_order.size() - most_in_digest);
  letter.text += fmt::format(
      "\nOn {}, `roost history` lists them all, and `roost show ID` gives the details of one.\n"
      "Jobs that are submitted as one set, as by `roost run --each`, get one summary.\n",
      plain(notices.front().set().host()));
  return letter;
}

}  // namespace roost::notify

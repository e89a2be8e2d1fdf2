#include "dialects/torque/job_tables.h"

#include <algorithm>

#include <fmt/core.h>

#include "dialects/posix/listing.h"
#include "dialects/torque/job_status.h"
#include "term/width.h"
#include "text/printable.h"
#include "text/strings.h"

namespace roost::torque {
namespace {

using Kind = JobLayout::Kind;

constexpr std::string_view summary_head =
    "Job ID                    Name             User            Time Use S Queue\n"
    "------------------------- ---------------- --------------- -------- - -----\n";

constexpr std::string_view alternative_head =
    R"(                                                                                  Req'd       Req'd       Elap
Job ID                  Username    Queue    Jobname          SessID  NDS   TSK   Memory      Time    S   Time
----------------------- ----------- -------- ---------------- ------ ----- ------ --------- --------- - ---------
)";

constexpr std::string_view disk_head =
    R"(                                                          Req'd     Req'd       Elap
Job ID                  Username    Queue    NDS   TSK    Memory    Time      S Time       BIG  FAST   PFS
----------------------- ----------- -------- ----- ------ --------- --------- - --------- ----- ----- -----
)";

constexpr std::size_t name_columns = 16;

std::string or_dashes(std::string_view value) { return value.empty() ? " -- " : posix::one_word(value); }

/// One word, since programs split these tables on blanks.
std::string cell(std::string_view text, std::size_t columns, const JobLayout& layout) {
  const std::string word = posix::one_word(text);
  return posix::fit(word, layout.keeps_whole_names ? std::max(columns, term::display_width(word)) : columns);
}

/// The default table keeps the end of a long name, which is where tools put what tells their jobs apart.
std::string end_of_name(const std::string& name) {
  std::string word = posix::one_word(name);
  std::size_t width = term::display_width(word);
  if (width <= name_columns) return word;
  std::string_view end = word;
  while (width > name_columns - 3) {
    const std::string_view first = end.substr(0, std::max<std::size_t>(term::utf8_length(end), 1));
    width -= term::display_width(first);
    end.remove_prefix(first.size());
  }
  return fmt::format("...{}", end);
}

/// The server's name may be cut, but never right after a dot: what is shown must still be an id.
std::string id_cell(const ListedJob& job, std::size_t columns, const JobLayout& layout) {
  std::string id = job.id.text(job.server.name());
  if (layout.keeps_whole_names || id.size() <= columns) return id;
  id.resize(std::max(columns, id.find('.')));
  if (id.ends_with('.')) id.pop_back();
  return id;
}

std::string summary_line(const ListedJob& job, const JobLayout& layout) {
  const std::optional<TimeUsed> used = time_used_by(job);
  return fmt::format(
      "{:25} {} {} {:>8} {} {}\n", id_cell(job, 25, layout),
      cell(layout.keeps_whole_names ? job.name() : end_of_name(job.name()), name_columns, layout),
      cell(job.row.set.owner(), 15, layout), used ? posix::clock_text(used->cpu_seconds) : "0", job.state,
      cell(job.queue(), 15, layout));
}

std::string node_lines(const ListedJob& job, Folding folding) {
  constexpr std::size_t line_columns = 77;
  const std::string hosts = exec_host_of(job);
  std::string lines, line;
  for (const std::string_view host : text::split(hosts, "+")) {
    const bool is_first = line.empty();
    if (!is_first && folding != Folding::none && line.size() + host.size() >= line_columns)
      lines += fmt::format("   {}\n", std::exchange(line, {}));
    line.append(is_first ? "" : "+").append(host);
  }
  return fmt::format("{}   {}\n", lines, or_dashes(line));
}

std::string alternative_lines(const ListedJob& job, const JobLayout& layout) {
  const Attributes requested = requested_attributes_of(job);
  const std::string_view cpu_limit = value_of(requested, "Resource_List.cput");
  std::string elapsed;
  if (const std::optional<TimeUsed> used = time_used_by(job); used && job.state != 'C')
    elapsed = posix::clock_text(cpu_limit.empty() ? used->wall_seconds : used->cpu_seconds);

  std::string text = fmt::format("{:23} {} {} ", id_cell(job, 22, layout),
                                 cell(job.row.set.owner(), 11, layout), cell(job.queue(), 8, layout));
  if (!layout.shows_disk)
    text += fmt::format("{} {:>6} ", cell(job.name(), name_columns, layout), or_dashes(session_of(job)));
  text +=
      fmt::format("{:>5} {:>6} {:>9} {:>9} {} {:>9}", value_of(requested, "Resource_List.nodect"),
                  cores_of(job), or_dashes(size_text(value_of(requested, "Resource_List.mem"), layout.sizes)),
                  or_dashes(cpu_limit.empty() ? value_of(requested, "Resource_List.walltime") : cpu_limit),
                  job.state, or_dashes(elapsed));
  if (layout.shows_disk) text += "   --    --    -- ";
  if (!layout.shows_nodes || layout.folding != Folding::none) text += '\n';
  if (layout.shows_nodes) text += node_lines(job, layout.folding);
  if (layout.shows_comments) {
    const std::string comment = comment_on(job);
    text += fmt::format("   {}\n", comment.empty() ? " -- " : text::printable(comment));
  }
  return text;
}

}  // namespace

std::string JobLayout::head(const Server& server) const {
  switch (kind) {
    case Kind::summary: return std::string{summary_head};
    case Kind::alternative:
      return fmt::format("\n{}: \n{}", server.name(), shows_disk ? disk_head : alternative_head);
    case Kind::xml: return "<?xml version=\"1.0\"?>\n<Data>";
    default: return "";
  }
}

std::string JobLayout::tail() const { return kind == Kind::xml ? "</Data>\n" : ""; }

std::string JobLayout::describe(const ListedJob& job) const {
  if (kind == Kind::summary) return summary_line(job, *this);
  if (kind == Kind::alternative) return alternative_lines(job, *this);
  const std::string id = job.id.text(job.server.name());
  Attributes attributes = kind == Kind::condensed ? condensed_attributes_of(job) : attributes_of(job);
  if (kind != Kind::xml) return full_text("Job Id: " + id, attributes, folding);
  attributes.insert(attributes.begin(), {"Job_Id", id});
  return fmt::format("<Job>{}</Job>", xml_elements(attributes));
}

void JobLayout::complete(JobQuery& query) const {
  const bool shows_all = kind == Kind::full || kind == Kind::xml;
  query.explains_waits = shows_all || shows_comments;
  if (!query.lists_tasks) return;  // One job speaks for an array, however its tasks differ.
  if (shows_all) query.attributes = ad_attributes_for_all();
  if (kind == Kind::alternative) query.attributes = ad_attributes_for_requests();
}

}  // namespace roost::torque

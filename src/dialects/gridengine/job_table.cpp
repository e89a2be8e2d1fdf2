#include "dialects/gridengine/job_table.h"

#include <functional>

#include <fmt/core.h>

#include "dialects/gridengine/hosts.h"
#include "dialects/posix/listing.h"
#include "term/width.h"
#include "text/calendar.h"
#include "text/printable.h"
#include "text/strings.h"

namespace roost::gridengine {
namespace {

/// What differs between the rows that one line makes.
struct Part {
  std::string tasks, instance;
  std::int64_t slots;
  /// MASTER or SLAVE, if each slot has a row.
  std::string_view role;
  /// Whether the row before was of the same task.
  bool continues = false;
};

void for_each_part(const Columns& columns, const JobLine& line, const JobLine::Seat* only,
                   const std::function<void(const Part&)>& visit) {
  if (line.seats.empty() && columns.each_task && !line.tasks.empty()) {
    for (const posix::TaskRange& range : line.tasks) {
      for (std::uint32_t at = 0; at < range.size(); ++at)
        visit({.tasks = std::to_string(range.first + at * range.step), .slots = line.slots});
    }
    return;
  }
  Part part{.tasks = tasks_text(line.tasks), .slots = only != nullptr ? only->slots : line.slots};
  if (!line.seats.empty()) part.instance = line.instance(only != nullptr ? *only : line.seats.front());
  if (line.seats.empty() || !columns.each_slot) return visit(part);
  part.slots = 1;
  for (const JobLine::Seat& seat : line.seats) {
    if (only != nullptr && only != &seat) continue;
    part.instance = line.instance(seat);
    for (std::int64_t slot = 0; slot < seat.slots; ++slot, part.continues = true) {
      part.role = slot == 0 && &seat == line.seats.data() ? "MASTER" : "SLAVE";
      visit(part);
    }
  }
}

std::string cell(std::string_view text, std::size_t width) {
  return posix::fit(text.empty() ? "" : posix::one_word(text), width) + ' ';
}

std::string usage_cells(const JobLine& line) {
  if (line.seats.empty()) return std::string(27, ' ');
  const auto seconds = static_cast<std::int64_t>(cpu_seconds(line.usage));
  return fmt::format("{}:{} {:7.5f} {:7.5f} ", seconds / 86'400, posix::clock_text(seconds % 86'400),
                     gigabyte_seconds(line.usage), gigabytes_moved(line.usage));
}

/// All before the queue. There are no tickets and no urgency, so those are 0.
std::string job_cells(const Columns& columns, const JobLine& line) {
  std::string row = fmt::format("{:{}}{:7} {:7.5f} ", "", columns.indent, line.id, line.rank());
  if (columns.priority || columns.urgency) row += "0.00000 ";
  if (columns.priority) row += fmt::format("{:7.5f} ", line.rank());
  if (columns.priority || columns.extended) row += "0.00000 ";
  if (columns.urgency) row += "       0        0        0        0 ";
  if (columns.priority) row += fmt::format("{:5} ", line.priority);
  row += cell(line.name, 10) + cell(line.owner, 12);
  if (columns.extended) row += cell(line.project.empty() ? "NA" : line.project, 16) + "defaultdep ";
  row += cell(line.state, 5);
  if (!columns.extended || columns.urgency) row += text::calendar_time("%m/%d/%Y %H:%M:%S ", line.time);
  if (columns.urgency) row.append(20, ' ');
  if (columns.extended) row += usage_cells(line) + "    0     0     0     0     0 0.00  ";
  return row;
}

void write_demands(term::Output& out, const Columns& columns, const JobLine& line) {
  const Demands& demands = *line.demands;
  const auto write = [&](std::string_view key, std::string_view value) {
    out.line(fmt::format("       {:17} {}", key, text::printable(value)));
  };
  const auto write_resources = [&](std::string_view key, const auto& resources, std::string_view urgency) {
    if (resources.empty()) write(key, "");
    for (const auto& [name, value] : resources)
      write(std::exchange(key, ""), fmt::format("{}={}{}", name, value, urgency));
  };
  const auto write_list = [&](std::string_view key, const std::vector<std::string>& items) {
    if (!items.empty()) write(key, text::join(items, ", "));
  };

  write("Full jobname:", line.name);
  if (!line.seats.empty()) write("Master Queue:", line.instance(line.seats.front()));
  if (!demands.parallel_environment.empty()) {
    write("Requested PE:", fmt::format("{} {}", demands.parallel_environment, demands.slot_range));
    if (!line.seats.empty())
      write("Granted PE:", fmt::format("{} {}", demands.parallel_environment, line.slots));
  }
  write_resources("Hard Resources:", demands.hard, " (0.000000)");
  write_resources("Soft Resources:", demands.soft, "");
  write_list("Hard requested queues:", demands.hard_queues);
  write_list("Soft requested queues:", demands.soft_queues);
  write_list("Master task hard requested queues:", demands.master_queues);
  write_list("Predecessor Jobs (request):", demands.predecessors);
  write_list("Predecessor Jobs:", demands.awaited);
  write_list("Predecessor Array Jobs (request):", demands.array_predecessors);
  write_list("Predecessor Array Jobs:", demands.array_awaited);
  if (columns.binding) write("Binding:", demands.binding);
}

void write_demands(XmlWriter& xml, const Columns& columns, const JobLine& line) {
  const Demands& demands = *line.demands;
  const auto named = [](std::string_view tag, std::string_view name) {
    return fmt::format("{} name=\"{}\"", tag, term::xml_text(name));
  };
  const auto write_list = [&](std::string_view tag, const std::vector<std::string>& items) {
    for (const std::string& item : items) xml.leaf(tag, item);
  };

  xml.leaf("full_job_name", line.name);
  if (!demands.parallel_environment.empty()) {
    xml.leaf(named("requested_pe", demands.parallel_environment), demands.slot_range);
    if (!line.seats.empty()) xml.leaf(named("granted_pe", demands.parallel_environment), line.slots);
  }
  for (const auto& [name, value] : demands.hard)
    xml.leaf(named("hard_request", name) + " resource_contribution=\"0.000000\"", value);
  for (const auto& [name, value] : demands.soft) xml.leaf(named("soft_request", name), value);
  write_list("hard_req_queue", demands.hard_queues);
  write_list("soft_req_queue", demands.soft_queues);
  write_list("master_hard_req_queue", demands.master_queues);
  write_list("predecessor_jobs_req", demands.predecessors);
  write_list("predecessor_jobs", demands.awaited);
  write_list("ad_predecessor_jobs_req", demands.array_predecessors);
  write_list("ad_predecessor_jobs", demands.array_awaited);
  if (columns.binding) xml.leaf("binding", demands.binding);
}

void write_priorities(XmlWriter& xml, const Columns& columns, const JobLine& line) {
  const std::string rank = fmt::format("{:.5f}", line.rank());
  xml.leaf("JAT_prio", rank);
  if (columns.extended) xml.leaf("JAT_ntix", "0.00000");
  if (columns.priority) xml.leaf("JB_nppri", rank);
  if (columns.urgency) {
    xml.leaf("JB_nurg", "0.00000");
    for (const char* tag : {"JB_rrcontr", "JB_wtcontr", "JB_dlcontr"}) xml.leaf(tag, "0");
  }
  if (columns.priority) xml.leaf("JB_priority", line.priority);
}

void write_usage(XmlWriter& xml, const JobLine& line) {
  if (!line.seats.empty()) {
    xml.leaf("cpu_usage", fmt::format("{:.5f}", cpu_seconds(line.usage)));
    xml.leaf("mem_usage", fmt::format("{:.5f}", gigabyte_seconds(line.usage)));
    xml.leaf("io_usage", fmt::format("{:.5f}", gigabytes_moved(line.usage)));
  }
  for (const char* tag :
       {"tickets", "JB_override_tickets", "JB_jobshare", "otickets", "ftickets", "stickets"})
    xml.leaf(tag, "0");
  xml.leaf("JAT_share", "0.00000");
}

}  // namespace

void write_heading(term::Output& out, const Columns& columns) {
  std::string heading = "job-ID  prior   ";
  if (columns.priority || columns.urgency) heading += "nurg    ";
  if (columns.priority) heading += "npprior ";
  if (columns.priority || columns.extended) heading += "ntckts  ";
  if (columns.urgency) heading += "urg      rrcontr  wtcontr  dlcontr  ";
  if (columns.priority) heading += " ppri ";
  heading += "name       user         ";
  if (columns.extended) heading += "project          department ";
  heading += "state ";
  if (!columns.extended || columns.urgency) heading += "submit/start at     ";
  if (columns.urgency) heading += " deadline           ";
  if (columns.extended) heading += "cpu        mem     io      tckts ovrts otckt ftckt stckt share ";
  heading += cell("queue", columns.queue_width) + (columns.each_slot ? "master" : "slots") + " ja-task-ID ";
  if (columns.subtasks) heading += "task-ID state cpu        mem     io      stat failed ";
  const std::string indent(columns.indent, ' ');
  out.line(indent + heading);
  out.line(indent + std::string(heading.size() - 1 + (columns.priority ? 5 : 0), '-'));
}

void write_job(term::Output& out, const Columns& columns, const JobLine& line, const JobLine::Seat* seat) {
  const std::string job = job_cells(columns, line);
  for_each_part(columns, line, seat, [&](const Part& part) {
    std::string row = part.continues ? std::string(term::display_width(job), ' ') : job;
    if (columns.queue_width > 0) row += cell(part.instance, columns.queue_width);
    row += columns.each_slot ? cell(part.role, 6) : fmt::format("{:5} ", part.slots);
    out.line(row + (part.tasks.empty() ? "       " : part.tasks));
    if (line.demands && !part.continues) write_demands(out, columns, line);
  });
}

void write_job(XmlWriter& xml, const Columns& columns, const JobLine& line, const JobLine::Seat* seat) {
  const std::string time = text::calendar_time("%Y-%m-%dT%H:%M:%S", line.time);
  const char* stage = !line.seats.empty() ? "running" : line.standing == finished ? "zombie" : "pending";
  for_each_part(columns, line, seat, [&](const Part& part) {
    xml.open(fmt::format("job_list state=\"{}\"", stage));
    xml.leaf("JB_job_number", line.id);
    write_priorities(xml, columns, line);
    xml.leaf("JB_name", line.name);
    xml.leaf("JB_owner", line.owner);
    if (columns.extended) {
      xml.leaf("JB_project", line.project);
      xml.leaf("JB_department", "defaultdepartment");
    }
    xml.leaf("state", line.state);
    if (!columns.extended || columns.urgency)
      xml.leaf(line.seats.empty() ? "JB_submission_time" : "JAT_start_time", time);
    if (columns.extended) write_usage(xml, line);
    if (columns.queue_width > 0) xml.leaf("queue_name", part.instance);
    if (columns.each_slot) xml.leaf("master", part.role);
    xml.leaf("slots", part.slots);
    xml.leaf_unless_empty("tasks", part.tasks);
    if (line.demands) write_demands(xml, columns, line);
    xml.close();
  });
}

}  // namespace roost::gridengine

#include "top/job_panel.h"

#include <algorithm>

#include <fmt/core.h>

#include "cli/wording.h"
#include "term/width.h"
#include "text/strings.h"
#include "top/grid.h"

namespace roost::top {
namespace {

using overview::Job;
using overview::Set;
using term::Align;

constexpr std::size_t gauge_width = 6;
/// Any job may use little while it starts.
constexpr Duration time_to_settle = std::chrono::minutes{1};
constexpr double little = 0.25, nearly_all = 0.9;

constexpr Column job_columns[] = {{"ID"},
                                  {"USER", Align::left, 1, 8},
                                  {"NAME", Align::left, 0, 16},
                                  {"NODE", Align::left, 3, 8},
                                  {"TIME", Align::right, 2},
                                  {"LIMIT", Align::right, 7},
                                  {"CORES", Align::right},
                                  {.rank = 6},
                                  {"MEMORY", Align::right},
                                  {.rank = 6},
                                  {"GPU", Align::right},
                                  {.rank = 6},
                                  {"GPU MEM", Align::right, 4},
                                  {"CARD", Align::left, 5, 5},
                                  {"NOTE", Align::left, 8, 20}};

constexpr Column set_columns[] = {{"ID"},
                                  {"USER", Align::left, 1, 8},
                                  {"NAME", Align::left, 0, 14},
                                  {"JOBS", Align::right},
                                  {"DONE", Align::right, 6},
                                  {"EACH NEEDS", Align::left, 4},
                                  {"AGE", Align::right, 5},
                                  {"STARTS", Align::right, 2},
                                  {"REASON", Align::left, 0, 32}};

/// Adds "3.8/4" and its gauge.
void add_use(Lines& cells, const std::string& used, const std::string& requested, double part, Pen alarm,
             Pen owner) {
  cells.push_back(Line{used.empty() ? "-" : used, alarm}.add("/", faint).add(requested, faint));
  cells.push_back(gauge(part, gauge_width, owner));
}

void add_uses(Lines& cells, const Job& job, Pen owner) {
  const overview::Use& used = job.used;
  const overview::Amounts& requested = job.requested;
  const auto part = [](const auto& amount, auto whole) {
    return amount && whole > 0 ? static_cast<double>(*amount) / static_cast<double>(whole) : 0;
  };
  const auto if_idle = [&](const std::optional<double>& amount, double whole) {
    const bool is_idle = amount && whole > 0 && part(amount, whole) < little;
    return is_idle && job.phase == protocol::RUNNING && job.run_time > time_to_settle ? warning : Pen{};
  };
  // A DAG's driver books nothing.
  if (requested.cpus == 0 && requested.memory == 0) return cells.resize(cells.size() + 7);

  add_use(cells, used.cpus ? cores_text(*used.cpus) : "", cli::format_fraction(requested.cpus),
          part(used.cpus, requested.cpus), if_idle(used.cpus, requested.cpus), owner);
  const double memory = part(used.memory, requested.memory);
  add_use(cells, used.memory ? size_text(*used.memory) : "", size_text(requested.memory), memory,
          memory > nearly_all ? trouble : Pen{}, owner);
  if (requested.gpus == 0) return cells.resize(cells.size() + 3);

  add_use(cells, used.gpus ? fmt::format("{:.2f}", *used.gpus) : "", fmt::format("{:.3g}", requested.gpus),
          part(used.gpus, requested.gpus), if_idle(used.gpus, requested.gpus), owner);
  Line gpu_memory{used.gpu_memory ? size_text(*used.gpu_memory) : ""};
  if (used.gpu_memory && job.requested_gpu_memory > 0)
    gpu_memory.add("/", faint).add(size_text(job.requested_gpu_memory), faint);
  cells.push_back(gpu_memory);
}

template <typename JobOrSet>
Line kind_and_title(const JobOrSet& row) {
  return Line{title_of(row)}.add(row.is_dag ? " (DAG)" : row.is_interactive ? " (interactive)" : "", faint);
}

Line name_cell(const Job& job) {
  Line name;
  if (job.phase != protocol::RUNNING) name.add(fmt::format("[{}] ", cli::state_name(job.phase)), warning);
  if (!job.warning.empty()) name.add("! ", warning);
  return name.add(kind_and_title(job));
}

Line note_on(const Job& job) {
  if (!job.warning.empty()) return {job.warning, warning};
  return {job.name.empty() || job.is_dag ? "" : job.command, faint};
}

Lines cells_of(const Job& job, const overview::Snapshot& pool, const Palette& palette) {
  Line nodes{pool.is_cluster && !job.nodes.empty() ? job.nodes.front() : ""};
  if (job.nodes.size() > 1) nodes.add(fmt::format("+{}", job.nodes.size() - 1), faint);
  Lines cells{{to_string(job.id)},
              palette.name(job.owner),
              name_cell(job),
              nodes,
              {span_text(job.run_time)},
              {job.time_limit ? short_span_text(*job.time_limit) : "", faint}};
  add_uses(cells, job, palette.pen(job.owner));
  cells.emplace_back(text::join(job.cards, ","));
  cells.push_back(note_on(job));
  return cells;
}

std::string needs_of(const Set& set) {
  if (!set.requested || set.is_dag) return {};
  const overview::Amounts& needs = *set.requested;
  return fmt::format("{} CPU {}{}", cli::format_fraction(needs.cpus), size_text(needs.memory),
                     needs.gpus > 0 ? fmt::format(" {:.3g} GPU", needs.gpus) : "");
}

Line start_cell(const overview::Forecast& forecast, Time now) {
  if (forecast.never) return {"never", trouble};
  if (!forecast.start) return {};
  const auto wait = std::chrono::round<std::chrono::minutes>(*forecast.start - now);
  if (wait.count() < 1) return {"soon"};
  return Line{forecast.is_guess ? "in ~" : "in ", faint}.add(short_span_text(wait));
}

Line reason_of(const Set& set) {
  const std::uint32_t held = set.counts.held();
  if (held == 0) return {set.reason, set.forecast.never ? Pen{Colour::trouble} : Pen{}};
  return Line{set.counts.waiting() > 0 ? fmt::format("{} held: ", held) : "held: ", warning}.add(set.reason);
}

/// Without what the column before it has said.
Line reason_cell(const Set& set) {
  constexpr std::string_view never = "can never start: ";
  if (set.counts.held() > 0 || !set.reason.starts_with(never)) return reason_of(set);
  return {std::string_view{set.reason}.substr(never.size()), {Colour::trouble}};
}

Lines cells_of(const Set& set, const overview::Snapshot& pool, const Palette& palette) {
  return {{set.label},
          palette.name(set.owner),
          kind_and_title(set),
          {std::to_string(set.counts.waiting() + set.counts.held())},
          set.total > 1 ? Line{std::to_string(set.done)}.add(fmt::format("/{}", set.total), faint) : Line{},
          {needs_of(set)},
          {span_text(pool.at - set.submitted_at)},
          start_cell(set.forecast, pool.at),
          reason_cell(set)};
}

/// Between words, into at most `most` rows. So is a cut, since half a number would mislead.
Lines wrap(const Line& line, std::size_t columns, std::size_t most) {
  Lines words;
  for (const Line::Span& span : line.spans()) {
    for (const std::string_view word : text::split(span.text, " ")) words.emplace_back(word, span.pen);
  }
  Lines rows(1);
  for (const Line& word : words) {
    const bool is_last_row = rows.size() == most;
    const std::size_t width = rows.back().width(), ellipsis = is_last_row && &word != &words.back() ? 1 : 0;
    if (width > 0 && width + 1 + word.width() + ellipsis > columns) {
      if (is_last_row) {
        rows.back().add("…", faint);
        break;
      }
      rows.emplace_back();
    }
    rows.back().add(rows.back().width() > 0 ? " " : "").add(word);
  }
  return rows;
}

Line list_heading(std::string_view title, const std::string& count, const Listing::List& list,
                  std::string_view remark, std::size_t columns) {
  Line right{list.size > 0 ? remark : "", faint};
  if (list.shown < list.size && list.shown > 0) {
    right.add(remark.empty() ? "" : " · ", faint);
    right.add(fmt::format("{}-{} of {}", list.top + 1, list.top + list.shown, list.size));
  }
  return heading(
      Line{title, bold}.add(" ").add(list.size == 0 ? "none" : count, list.size == 0 ? faint : Pen{}), right,
      columns);
}

Line headings_of(const Grid& grid, const Choice& choice, bool is_marked) {
  const std::string marked =
      text::upper(is_marked ? order_names[static_cast<std::size_t>(choice.order)] : "-");
  return grid.headings(marked, choice.is_descending() ? "▼" : "▲");
}

/// The pointer is for a terminal that cannot reverse, and for a copy of the screen.
Line selected(const Line& row, std::size_t columns) {
  Line line{">"};
  for (const Line::Span& span : row.spans().subspan(1)) line.add(span.text);
  return line.fit(columns).highlight();
}

}  // namespace

Lines draw_running(const Listing& listing, const Palette& palette, std::size_t columns, bool has_cursor) {
  const Listing::List& list = listing.running();
  Lines lines{list_heading("Running", text::counted(list.size, "job"), list, "used/requested", columns)};
  if (list.shown == 0) return lines;

  std::vector<Lines> rows(list.shown);
  for (std::size_t i = 0; i < rows.size(); ++i)
    rows[i] = cells_of(listing.job(list.top + i), *listing.pool(), palette);
  const Grid grid{job_columns, rows, columns};
  lines.push_back(headings_of(grid, listing.choice(), true));
  for (std::size_t i = 0; i < rows.size(); ++i) {
    const Line row = grid.row(rows[i]);
    lines.push_back(has_cursor && list.top + i == listing.cursor() ? selected(row, columns) : row);
    lines.back().stand_for(list.top + i);
  }
  return lines;
}

Lines draw_waiting(const Listing& listing, const Palette& palette, Size room, bool has_cursor) {
  const Listing::List& list = listing.waiting();
  Lines lines{list_heading("Waiting", text::counted(list.size, "set"), list, "", room.columns)};
  if (list.shown == 0) return lines;

  std::vector<Lines> rows(list.shown, Lines(std::size(set_columns)));
  for (std::size_t i = 0; i < rows.size(); ++i) {
    const Set* set = listing.set(list.top + i);
    if (set != nullptr) rows[i] = cells_of(*set, *listing.pool(), palette);
    if (set == nullptr) rows[i].front() = {"…", faint};
  }
  const Grid grid{set_columns, rows, room.columns};
  lines.push_back(headings_of(grid, listing.choice(), listing.choice().order <= Order::name));

  const std::size_t indent = grid.last_start(), width = less(room.columns, indent);
  std::size_t spare = width < 20 ? 0 : less(room.rows, list_overhead + list.shown);
  for (std::size_t i = 0; i < rows.size(); ++i) {
    const Lines reason = wrap(rows[i].back(), width, 1 + std::min<std::size_t>(spare, 3));
    spare -= reason.size() - 1;
    rows[i].back() = reason.front();
    const Line row = grid.row(rows[i]);
    const std::size_t place = listing.running().size + list.top + i;
    lines.push_back(has_cursor && place == listing.cursor() ? selected(row, room.columns) : row);
    lines.back().stand_for(place);
    for (const Line& more : std::span{reason}.subspan(1))
      lines.push_back(Line{}.fit(indent).add(more).fit(room.columns).stand_for(place));
  }
  return lines;
}

Line draw_selected(const Listing& listing) {
  if (const Job* job = listing.selected_job()) {
    Line line{fmt::format(" {}: ", to_string(job->id)), faint};
    if (!job->warning.empty()) return line.add(job->warning, warning);
    if (job->is_interactive && listing.pool()->is_own(job->owner))
      return line.add(fmt::format("interactive; `roost attach {}` goes there", to_string(job->id)), faint);
    return line.add(job->command, faint);
  }
  const Set* set = listing.selected_set();
  if (listing.pool()->sets == 0) return {" The queue is empty. `roost run COMMAND` queues a job.", faint};
  if (set == nullptr) return {};
  Line line = Line{fmt::format(" {}: ", set->label), faint}.add(reason_of(*set));
  if (set->forecast.start || set->forecast.outlook.empty()) return line;
  return line.add("; ", faint).add(set->forecast.outlook, faint);
}

}  // namespace roost::top

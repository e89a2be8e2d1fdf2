#include "top/screen.h"

#include <algorithm>

#include <fmt/core.h>

#include "cli/outlets.h"
#include "term/width.h"
#include "text/calendar.h"
#include "text/strings.h"
#include "top/job_panel.h"
#include "top/node_bars.h"
#include "top/node_panel.h"

namespace roost::top {
namespace {

/// With this many, an empty one goes between the parts.
constexpr std::size_t airy_rows = 30;

std::size_t rows_wanted(const Listing::List& list) { return list.size == 0 ? 1 : list_overhead + list.size; }

/// With the rows that long reasons take.
std::size_t rows_for_waiting(const Listing& listing, const Palette& palette, Size room) {
  if (listing.waiting().size >= room.rows) return rows_wanted(listing.waiting());
  Listing whole = listing;
  whole.show(0, room.rows);
  return draw_waiting(whole, palette, room, false).size();
}

/// What keeps jobs from starting, and then the outlets that have allocations.
Lines draw_notices(const overview::Snapshot& pool, Size room) {
  Lines lines;
  for (const std::string& sentence : pool.standstills) {
    for (const std::string& row : term::wrap(legible(sentence), room.columns))
      lines.emplace_back(row, warning);
  }
  for (const cli::OutletState& state : cli::outlets_in(pool.overflow)) {
    if (!state.live.empty())
      lines.push_back(Line{"Overflow ", bold}.add(cli::summary_of(state, pool.is_shared)).fit(room.columns));
  }
  lines.resize(std::min(lines.size(), room.rows));
  return lines;
}

void add_legend(Lines& lines, const overview::Snapshot& pool, const Palette& palette, std::size_t columns) {
  if (Line legend = draw_legend(pool, palette, columns); legend.width() > 1)
    lines.push_back(std::move(legend));
}

/// They get what the lists leave, and at least half of the room.
Lines draw_machines(const Listing& listing, const Palette& palette, Size room, std::size_t for_lists) {
  constexpr std::size_t least_for_lists = 8;
  const overview::Snapshot& pool = *listing.pool();
  const std::size_t rows = std::min(std::max(less(room.rows, for_lists), room.rows / 2 + 2),
                                    less(room.rows, std::min(for_lists, least_for_lists)));
  const auto nodes = listing.nodes(false);
  const std::size_t kept = rows < 5 ? 0 : draw_outsiders(nodes, pool, palette, {room.columns, 2}).size();

  Lines lines = draw_nodes(nodes, pool, palette, {room.columns, less(rows, 1 + kept)});
  if (!lines.empty()) add_legend(lines, pool, palette, room.columns);
  if (kept == 0) return lines;

  // Outsiders get a few rows, and more of those that would stay empty.
  const std::size_t unwanted = less(room.rows, lines.size() + for_lists);
  const std::size_t wished = std::max({std::size_t{3}, room.rows / 9, std::min(unwanted, room.rows / 3)});
  const Size for_outsiders{room.columns, std::min(wished, less(rows, lines.size()))};
  if (room.rows >= airy_rows) lines.emplace_back();
  append(lines, draw_outsiders(nodes, pool, palette, for_outsiders));
  return lines;
}

}  // namespace

Line draw_title(const Listing& listing, std::size_t columns) {
  Line line{"roost", accent};
  const overview::Snapshot* pool = listing.pool();
  if (pool == nullptr) return line;

  const auto add_count = [&](std::uint32_t count, std::string_view state, Pen pen) {
    line.add("  ").add(std::to_string(count), pen).add(" ").add(state);
  };
  line.add(" ")
      .add(term::cut_to_width(legible(pool->host), std::max<std::size_t>(columns / 4, 8)), bold)
      .add(" ");
  add_count(pool->counts.running(), "running", bold);
  add_count(pool->counts.waiting(), "waiting", bold);
  if (pool->counts.held() > 0) add_count(pool->counts.held(), "held", {Colour::warning, true});
  if (pool->counts.suspended() > 0) add_count(pool->counts.suspended(), "suspended", {Colour::warning, true});
  if (pool->counts.failed() > 0) add_count(pool->counts.failed(), "failed", trouble);
  return spread(line, {text::calendar_time("%H:%M:%S", to_millis(pool->at)), faint}, columns);
}

Lines draw_pool(Listing& listing, const Palette& palette, Size room, bool with_nodes) {
  Lines lines = draw_notices(*listing.pool(), {room.columns, room.rows / 6});
  const std::size_t for_waiting = rows_for_waiting(listing, palette, room);
  const std::size_t for_lists = rows_wanted(listing.running()) + for_waiting + 2;
  if (with_nodes)
    append(lines, draw_machines(listing, palette, {room.columns, room.rows - lines.size()}, for_lists));

  // Each list may have what the other leaves, and the running jobs a little more than half if both are long.
  const bool is_airy = room.rows >= airy_rows;
  if (is_airy && !lines.empty()) lines.emplace_back();
  const std::size_t rows = less(room.rows, lines.size() + (is_airy ? 1 : 0));
  std::size_t for_running =
      std::min(rows_wanted(listing.running()), std::max(less(rows, for_waiting), (rows * 4 + 3) / 7));
  if (rows < 2 * (list_overhead + 1)) for_running = listing.selected_job() != nullptr ? rows : 0;
  listing.show(less(for_running, list_overhead), less(rows - for_running, list_overhead));

  if (for_running > 0) append(lines, draw_running(listing, palette, room.columns, true));
  if (is_airy) lines.emplace_back();
  append(lines, draw_waiting(listing, palette, {room.columns, less(room.rows, lines.size())}, true));
  return lines;
}

Lines draw_report(Listing& listing, const Palette& palette, std::size_t columns) {
  const overview::Snapshot& pool = *listing.pool();
  const Size endless{columns, std::size_t{1} << 20};
  const auto nodes = listing.nodes(false);
  listing.show(endless.rows, overview::most_rows);

  Lines lines{draw_title(listing, columns)};
  append(lines, draw_notices(pool, endless));
  append(lines,
         draw_nodes(nodes, pool, palette, {columns, nodes.size() > 4 ? nodes.size() + 2 : endless.rows}));
  add_legend(lines, pool, palette, columns);
  append(lines, draw_outsiders(nodes, pool, palette, endless));
  append(lines, draw_running(listing, palette, columns, false));
  append(lines, draw_waiting(listing, palette, endless, false));
  return lines;
}

Lines draw_help(std::size_t columns) {
  constexpr std::pair<std::string_view, std::string_view> keys[] = {
      {"Up Down", "Select a row; also PgUp, PgDn, Home, End and the mouse"},
      {"Tab", "Go to the other list"},
      {"Enter", "A running job's output, or why a set waits"},
      {"o e", "Output, live; only standard error"},
      {"i w", "Details; why it waits"},
      {"/", "Filter by id, user, name, command or node"},
      {"u", "Only your jobs, then each other user's in turn"},
      {"s S", "Sort by the next column; reverse the order"},
      {"P M T", "Sort by cores, memory or time"},
      {"h r c", "Hold, release, cancel (also k, F9). Holding and cancelling ask first"},
      {"n z", "All nodes in full; no nodes"},
      {"Esc", "Go back, or drop the filters"},
      {"q", "Go back, or quit"},
  };
  constexpr std::string_view notes[] = {
      "A node's bars show what is booked, in each user's colour. □ is use outside the queue.",
      "A card has its users, its load, and the memory in use. A job's GPU is its load: 1.00 is one busy "
      "card.",
      "A job's figure is yellow if it uses under a quarter of its request, and red if memory is nearly full.",
  };
  Lines lines{heading({"Keys", bold}, {}, columns)};
  for (const auto& [key, purpose] : keys)
    lines.push_back(Line{" "}.add(Line{key, accent}.fit(9)).add(purpose));
  lines.push_back(heading({"The screen", bold}, {}, columns));
  for (const std::string_view note : notes) {
    for (const std::string& row : term::wrap(note, less(columns, 2))) lines.push_back(Line{" "}.add(row));
  }
  return lines;
}

Line draw_keys(std::string_view keys, std::size_t columns) {
  std::vector<std::string_view> entries = text::split(keys, "|");
  while (entries.size() > 2 && text::join(entries, "  ").size() >= columns) entries.erase(entries.end() - 3);
  Line line{" "};
  for (const std::string_view entry : entries) {
    const std::size_t blank = entry.find(' ');
    line.add(line.width() > 1 ? "  " : "").add(entry.substr(0, blank), accent).add(entry.substr(blank));
  }
  return line;
}

}  // namespace roost::top

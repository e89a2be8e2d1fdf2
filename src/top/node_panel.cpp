#include "top/node_panel.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include <fmt/core.h>

#include "cli/wording.h"
#include "term/width.h"
#include "text/strings.h"
#include "top/grid.h"
#include "top/node_bars.h"

namespace roost::top {
namespace {

using overview::Amounts;
using overview::Card;
using overview::Node;
using overview::Outsider;
using term::Align;

constexpr std::size_t narrowest_meter = 39, longest_name = 14;

std::size_t rows_for(std::size_t count, std::size_t per_row) { return (count + per_row - 1) / per_row; }

Line out_of(const std::string& part, const std::string& whole) {
  return Line{part}.add("/", faint).add(whole, faint);
}
Line cores_booked(const Amounts& booked, const Amounts& total) {
  return out_of(cli::format_fraction(booked.cpus), cli::format_fraction(total.cpus));
}
Line memory_booked(const Amounts& booked, const Amounts& total) {
  return out_of(size_text(booked.memory), size_text(total.memory));
}
Line cards_booked(const Amounts& booked, const Amounts& total) {
  return out_of(fmt::format("{:.4g}", std::round(booked.gpus * 10) / 10), cli::format_fraction(total.gpus));
}

Pen pen_of(const Node& node) { return !node.is_in_contact ? trouble : node.takes_jobs ? bold : warning; }

Line tenants_of(const Card& card, const Palette& palette) {
  std::set<std::string_view> users;
  Line line;
  for (const Card::Tenant& tenant : card.tenants) {
    if (users.insert(tenant.user).second)
      line.add(line.width() > 0 ? "," : "").add(palette.name(tenant.user));
  }
  if (card.obstacle.empty()) return card.booked > 0 ? line : Line{"free", faint};
  if (card.obstacle == "taken" && line.width() > 0) return line;
  return {card.obstacle, is_out_of_order(card) ? trouble : warning};
}

/// Its bookings, who has it, its load and the memory in use. The last two have gauges where there is room.
Line card_meter(const Card& card, const Palette& palette, std::size_t bar, std::size_t figures) {
  constexpr std::size_t room_for_gauges = 36, words = 11;
  const std::size_t gauges = bar >= room_for_gauges ? (bar - words) * 3 / 10 : 0;
  const Pen pen = card.tenants.empty() ? Pen{} : palette.pen(card.tenants.front().user);
  Line use;
  if (card.load) {
    if (gauges > 0) use.add("load ", faint).add(gauge(*card.load, gauges, pen)).add(" ");
    use.add(Line{percent(*card.load)}.fit(4, Align::right));
  }
  if (card.used_memory) {
    const std::string used = size_text(*card.used_memory);
    if (gauges > 0 && card.memory > 0) {
      const double part = static_cast<double>(*card.used_memory) / static_cast<double>(card.memory);
      use.add("  mem ", faint).add(gauge(part, gauges, pen));
    }
    const bool has_whole = figures > 20 && card.memory > 0;
    use.add((has_whole ? out_of(used, size_text(card.memory)) : Line{used})
                .fit(has_whole ? 12 : 6, Align::right));
  }
  Line line = card_bar(card, palette, gauges > 0 ? bar - 2 * gauges - words - 3 : bar).add(" ");
  return line.add(tenants_of(card, palette)).fit(less(bar + figures, use.width())).add(" ").add(use);
}

Line title_of(const Node& node, std::size_t columns) {
  Line title{node.name, pen_of(node)};
  if (node.state != "up")
    title.add("  ").add(node.hindrance.empty() ? node.state : node.hindrance, pen_of(node));
  std::map<std::string_view, int> models;
  for (const Card& card : node.cards) ++models[card.model];
  Line remark;
  if (node.tenancy) remark.add(fmt::format("{}'s allocation · ", node.tenancy->owner()), faint);
  for (const auto& [model, count] : models) {
    if (!model.empty()) remark.add(fmt::format("{}× {} · ", count, model), faint);
  }
  remark.add(fmt::format("{} · load {:.1f}", text::counted(node.jobs, "job"), node.load_average), faint);
  return heading(title, remark, columns);
}

Lines block_of(const Node& node, const Palette& palette, std::size_t columns, std::size_t per_row) {
  const std::size_t width = columns / per_row, figures = width < 56 ? 20 : 25;
  std::size_t label = 5;
  for (const Card& card : node.cards) label = std::max(label, card.label.size() + 4);
  const std::size_t bar = less(width, label + figures + 3);

  Lines lines{title_of(node, columns)};
  std::size_t count = 0;
  const auto add = [&](std::string_view name, const Line& meter) {
    if (count++ % per_row == 0) lines.emplace_back();
    lines.back().add(Line{" "}.add(Line{name}.fit(label)).add(meter).fit(width));
  };
  const auto with_figures = [&](Line drawn, const Line& booked, const std::string& used) {
    return drawn.add(" ").add(used.empty() ? booked
                                           : spread(booked, Line{used}.add(" used", faint), figures));
  };
  add("CPU", with_figures(core_bar(node, palette, bar), cores_booked(node.booked, node.total),
                          node.used.cpus ? cores_text(*node.used.cpus) : ""));
  add("Mem", with_figures(memory_bar(node, palette, bar), memory_booked(node.booked, node.total),
                          node.used.memory ? size_text(*node.used.memory) : ""));
  for (const Card& card : node.cards)
    add(fmt::format("GPU{}", card.label), card_meter(card, palette, bar, figures));
  return lines;
}

/// What the tiles of all nodes have in common, so that they line up.
class Tiles {
 public:
  Tiles(Nodes nodes, const Palette& palette) : palette_{palette} {
    for (const Node* node : nodes) {
      name_ = std::max(name_, std::min(Line{node->name}.width(), longest_name));
      core_figures_ = std::max(core_figures_, cores_booked(node->total, node->total).width() + 1);
      cards_ = std::max(cards_, node->cards.size());
    }
  }

  std::size_t narrowest() const { return name_ + (cards_ > 0 ? 13 : 10); }

  void take_width(std::size_t width) {
    width_ = width;
    const std::size_t figures = core_figures_ + memory_figures + (cards_ > 0 ? card_figures : 0) + 3;
    has_figures_ = width >= narrowest() + figures + 15;
    const std::size_t bars = less(width, name_ + (cards_ > 0 ? 5 : 4) + (has_figures_ ? figures : 0));
    card_bar_ = cards_ > 0 ? std::min(std::max(bars / 3, std::min(cards_, bars * 2 / 5)), cards_ * 5 - 1) : 0;
    memory_bar_ = (bars - card_bar_) / 2;
    core_bar_ = bars - card_bar_ - memory_bar_;
  }

  Line headings() const {
    const std::size_t more = has_figures_ ? 1 : 0;
    Line line = Line{}.fit(name_ + 2);
    line.add(Line{"CPU", faint}.fit(core_bar_ + 1 + more * (core_figures_ + 2)));
    line.add(Line{"Mem", faint}.fit(memory_bar_ + 1 + more * (memory_figures + 2)));
    return line.add(cards_ > 0 ? "GPU" : "", faint).fit(width_);
  }

  Line of(const Node& node) const {
    Line line = Line{" "}.add(short_name(node).fit(name_)).add(" ");
    if (node.state != "up" && (node.jobs == 0 || !node.is_in_contact))
      return line
          .add(has_figures_ && !node.hindrance.empty() ? node.hindrance : node.state, {pen_of(node).colour})
          .fit(width_);
    const auto add = [&](const Line& bar, Line figures, std::size_t room) {
      line.add(bar).add(" ");
      if (has_figures_) line.add(figures.fit(room)).add("  ");
    };
    add(core_bar(node, palette_, core_bar_), cores_booked(node.booked, node.total), core_figures_);
    add(memory_bar(node, palette_, memory_bar_), memory_booked(node.booked, node.total), memory_figures);
    if (!node.cards.empty()) {
      line.add(cards_bar(node, palette_, card_bar_).fit(card_bar_));
      if (has_figures_) line.add(" ").add(cards_booked(node.booked, node.total));
    }
    return line.fit(width_);
  }

 private:
  static constexpr std::size_t memory_figures = 9, card_figures = 6;

  /// Nodes' names differ at their ends, if not within their domain.
  Line short_name(const Node& node) const {
    std::string_view name = node.name;
    if (name.size() > name_) name = name.substr(0, name.find('.'));
    if (name.size() <= name_) return {name, pen_of(node)};
    return Line{"…", faint}.add(name.substr(name.size() - name_ + 1), pen_of(node));
  }

  const Palette& palette_;
  std::size_t name_ = 0, core_figures_ = 0, cards_ = 0;
  std::size_t width_ = 0, core_bar_ = 0, memory_bar_ = 0, card_bar_ = 0;
  bool has_figures_ = false;
};

Line booked_in_all(const overview::Snapshot& pool) {
  Line line = cores_booked(pool.booked, pool.total).add(" cores · ", faint);
  line.add(memory_booked(pool.booked, pool.total));
  if (pool.total.gpus > 0)
    line.add(" · ", faint).add(cards_booked(pool.booked, pool.total)).add(" GPUs", faint);
  return line.add(" booked", faint);
}

Lines draw_tiles(Nodes nodes, const overview::Snapshot& pool, const Palette& palette, Size room) {
  Tiles tiles{nodes, palette};
  const std::size_t most_across = std::max<std::size_t>(room.columns / tiles.narrowest(), 1);
  // The names of the bars give way before a node does.
  const bool has_headings = room.rows > 2 && rows_for(nodes.size(), most_across) <= room.rows - 2;
  const std::size_t rows = less(room.rows, has_headings ? 2 : 1);
  const std::size_t across = rows == 0 ? 1 : std::min(rows_for(nodes.size(), rows), most_across);
  const std::size_t shown = std::min(nodes.size(), across * rows), down = rows_for(shown, across);
  tiles.take_width(room.columns / across);

  Line title = Line{"Nodes ", bold}.add(std::to_string(nodes.size()));
  if (shown < nodes.size()) title.add(fmt::format(" ({} more: n)", nodes.size() - shown), warning);
  Lines lines{heading(title, booked_in_all(pool), room.columns)};
  if (has_headings) {
    lines.emplace_back();
    for (std::size_t i = 0; i < rows_for(shown, down); ++i) lines.back().add(tiles.headings());
  }
  for (std::size_t row = 0; row < down; ++row) {
    lines.emplace_back();
    for (std::size_t i = row; i < shown; i += down) lines.back().add(tiles.of(*nodes[i]));
  }
  return lines;
}

Lines outsider_cells(const Node& node, const Outsider& outsider, const overview::Snapshot& pool,
                     const Palette& palette) {
  Line cards, since;
  if (!outsider.cards.empty()) {
    cards.add("GPU", faint).add(text::join(outsider.cards, ","));
    if (outsider.gpu_memory > 0) cards.add(" ").add(size_text(outsider.gpu_memory));
  }
  if (outsider.since)
    since.add("for ", faint)
        .add(span_text(pool.at - *outsider.since), outsider.is_past_grace ? trouble : Pen{});
  return {palette.name(outsider.user),
          {outsider.program},
          Line{"pid ", faint}.add(std::to_string(outsider.pid)),
          pool.is_cluster ? Line{"on ", faint}.add(node.name) : Line{},
          Line{cores_text(outsider.cpus)}.add(" cores", faint),
          {size_text(outsider.memory)},
          cards,
          since};
}

constexpr Column outsider_columns[] = {{.least = 8},
                                       {.least = 10},
                                       {.rank = 3},
                                       {.least = 10},
                                       {.align = Align::right},
                                       {.align = Align::right, .rank = 2},
                                       {.least = 10},
                                       {.rank = 1}};

}  // namespace

Lines draw_nodes(Nodes nodes, const overview::Snapshot& pool, const Palette& palette, Size room) {
  if (nodes.empty() || room.rows == 0) return {};
  for (std::size_t per_row = room.columns < 4 * narrowest_meter ? 1 : 2;
       per_row * narrowest_meter <= room.columns; per_row *= 2) {
    std::size_t rows = 0;
    for (const Node* node : nodes) rows += 1 + rows_for(2 + node->cards.size(), per_row);
    if (rows > room.rows) continue;
    Lines lines;
    for (const Node* node : nodes) append(lines, block_of(*node, palette, room.columns, per_row));
    return lines;
  }
  return draw_tiles(nodes, pool, palette, room);
}

Lines draw_nodes_in_full(Nodes nodes, const overview::Snapshot& pool, const Palette& palette,
                         std::size_t columns) {
  const std::size_t per_row = columns >= (nodes.size() > 1 ? 2 : 4) * narrowest_meter ? 2 : 1;
  Lines lines;
  for (const Node* const& node : nodes) {
    append(lines, block_of(*node, palette, columns, per_row));
    Lines outsiders = draw_outsiders({&node, 1}, pool, palette, {columns, node->outsiders.size() + 1});
    if (!outsiders.empty()) outsiders.front() = {" Outside the queue:", faint};
    append(lines, outsiders);
  }
  return lines;
}

Lines draw_outsiders(Nodes nodes, const overview::Snapshot& pool, const Palette& palette, Size room) {
  std::vector<std::pair<const Node*, const Outsider*>> all;
  for (const Node* node : nodes) {
    for (const Outsider& outsider : node->outsiders) all.emplace_back(node, &outsider);
  }
  if (all.empty() || room.rows < 2) return {};
  std::ranges::stable_sort(all, std::greater{}, [](const auto& entry) {
    return std::tuple{entry.second->is_past_grace, entry.second->cards.size(),
                      std::lround(entry.second->cpus)};
  });

  std::vector<Lines> rows(std::min(all.size(), room.rows - 1));
  for (std::size_t i = 0; i < rows.size(); ++i)
    rows[i] = outsider_cells(*all[i].first, *all[i].second, pool, palette);
  const Line more{rows.size() < all.size() ? fmt::format("{} more: n", all.size() - rows.size()) : "", faint};
  Lines lines{heading(Line{"Outside the queue ", bold}.add(std::to_string(all.size())), more, room.columns)};
  const Grid grid{outsider_columns, rows, room.columns};
  for (const Lines& cells : rows) lines.push_back(grid.row(cells));
  return lines;
}

}  // namespace roost::top

#include "top/palette.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
#include <set>
#include <vector>

#include <fmt/core.h>

#include "text/quantities.h"
#include "text/strings.h"

namespace roost::top {
namespace {

constexpr std::string_view booked_glyph = "■", outside_glyph = "□", free_glyph = "·";

/// Shares the cells out so that they add up to the width.
std::vector<std::size_t> apportion(const std::vector<double>& amounts, std::size_t width) {
  const double sum = std::accumulate(amounts.begin(), amounts.end(), 0.0);
  std::vector<std::size_t> cells(amounts.size());
  const auto is_there = [&](double amount) { return amount > sum / 1e6; };
  // In a bar of a few cells, one for each sliver would give a false picture of the whole.
  const bool shows_all = 2 * static_cast<std::size_t>(std::ranges::count_if(amounts, is_there)) <= width;
  std::size_t left = width;
  for (std::size_t i = 0; shows_all && i < amounts.size(); ++i) {
    cells[i] = is_there(amounts[i]) ? 1 : 0;
    left -= cells[i];
  }
  const auto shortfall = [&](std::size_t i) {
    return amounts[i] * static_cast<double>(width) - static_cast<double>(cells[i]) * sum;
  };
  for (; left > 0; --left) {
    std::size_t neediest = 0;
    for (std::size_t i = 1; i < amounts.size(); ++i) {
      if (shortfall(i) > shortfall(neediest)) neediest = i;
    }
    ++cells[neediest];
  }
  return cells;
}

std::set<std::string_view> users_in(const overview::Snapshot& pool) {
  std::set<std::string_view> users;
  for (const overview::User& user : pool.users) users.insert(user.name);
  for (const overview::Node& node : pool.nodes) {
    for (const overview::Outsider& outsider : node.outsiders) users.insert(outsider.user);
  }
  users.erase("");
  return users;
}

}  // namespace

void Palette::welcome(const overview::Snapshot& pool) {
  const std::set<std::string_view> present = users_in(pool);
  if (marks_.size() >= user_colours)
    std::erase_if(marks_, [&](const auto& entry) { return !present.contains(entry.first); });

  constexpr auto first = static_cast<std::size_t>(Colour::first_user);
  for (const std::string_view user : present) {
    if (marks_.contains(user)) continue;
    std::array<int, user_colours> wearers{};
    std::string letters_taken;
    for (const auto& [name, mark] : marks_) {
      ++wearers[static_cast<std::size_t>(mark.colour) - first];
      letters_taken += mark.letter;
    }
    const std::string letters =
        fmt::format("{}{}{}abcdefghijklmnopqrstuvwxyz", user[0], text::upper(user[0]), user);
    const auto letter = std::ranges::find_if(
        letters, [&](char c) { return text::is_letter(c) && letters_taken.find(c) == std::string::npos; });
    const auto rarest = static_cast<std::size_t>(std::ranges::min_element(wearers) - wearers.begin());
    marks_.emplace(user,
                   Mark{static_cast<Colour>(first + rarest), {letter == letters.end() ? '#' : *letter}});
  }
}

Pen Palette::pen(std::string_view user) const {
  const auto mark = marks_.find(user);
  return mark == marks_.end() ? Pen{} : Pen{mark->second.colour};
}

Line Palette::bar(std::span<const Segment> segments, double total, std::size_t width) const {
  std::vector<double> amounts;
  amounts.reserve(segments.size() + 1);
  for (const Segment& segment : segments) amounts.push_back(std::max(segment.amount, 0.0));
  const double taken = std::accumulate(amounts.begin(), amounts.end(), 0.0);
  amounts.push_back(taken > 0 ? std::max(total - taken, 0.0) : 1);
  const std::vector<std::size_t> cells = apportion(amounts, width);

  Line line;
  for (std::size_t i = 0; i < segments.size(); ++i) {
    const auto mark = marks_.find(segments[i].user);
    const bool is_known = mark != marks_.end();
    const std::string_view own =
        is_known && !has_colour_ ? std::string_view{mark->second.letter} : booked_glyph;
    line.repeat(segments[i].is_outside ? outside_glyph : own, cells[i],
                is_known ? Pen{mark->second.colour} : faint);
  }
  return line.repeat(free_glyph, cells.back(), faint);
}

Line gauge(double part, std::size_t width, Pen pen) {
  const auto filled =
      static_cast<std::size_t>(std::lround(std::clamp(part, 0.0, 1.0) * static_cast<double>(width)));
  return Line{}.repeat("━", filled, pen).repeat("─", width - filled, faint);
}

std::string percent(double part) { return fmt::format("{:.0f}%", part * 100); }

std::string size_text(std::int64_t bytes) { return text::format_size(bytes, text::SizeUnit::byte); }

std::string cores_text(double cores) { return fmt::format("{:.{}f}", cores, cores < 99.95 ? 1 : 0); }

std::string span_text(Duration duration) {
  return text::format_duration(std::chrono::floor<std::chrono::seconds>(std::max(duration, Duration{})));
}

std::string short_span_text(Duration duration) {
  std::string text = span_text(duration);
  if (text.size() > 3 && text.substr(text.size() - 3, 2) == "00") text.resize(text.size() - 3);
  return text;
}

}  // namespace roost::top

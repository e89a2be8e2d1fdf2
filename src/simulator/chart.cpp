#include "simulator/chart.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <iterator>

#include <fmt/core.h>

#include "term/width.h"
#include "term/xml.h"
#include "text/printable.h"
#include "text/strings.h"

namespace roost::simulator {
namespace {

constexpr double width = 1000, left = 70, plot_width = 900, header = 90, plot_height = 180,
                 panel_height = 240;
constexpr std::size_t columns = 300;
/// Okabe and Ito's, which stay apart for the colour-blind. The last is for all other users.
constexpr std::array colours = {"#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#b0b0b0"};

/// The mean of some quantity in each column.
using Band = std::array<double, columns>;
/// A band for each colour.
using Stack = std::array<Band, colours.size()>;

/// A round step that cuts the range into at most `most` parts.
double tick_step(double range, double most) {
  const double power = std::pow(10, std::floor(std::log10(range / most)));
  for (const double factor : {1, 2, 5}) {
    if (range / (factor * power) <= most) return factor * power;
  }
  return 10 * power;
}

std::pair<double, std::string_view> time_unit(double seconds) {
  for (const auto& unit : {std::pair{86400.0, "days"}, {3600, "hours"}, {60, "minutes"}}) {
    if (seconds >= 4 * unit.first) return unit;
  }
  return {1, "seconds"};
}

class Chart {
 public:
  explicit Chart(const Report& report)
      : report_{report},
        span_{in_seconds(std::max(report.summary.last - report.summary.first, Duration{1}))} {
    for (const auto* user : report.summary.heaviest_first()) {
      if (named_.size() + 1 < colours.size()) named_.emplace_back(user->first);
    }
  }

  std::string draw() && {
    const Summary& summary = report_.summary;
    Stack cpus{}, gpus{}, waiting{};
    for (const Run& run : report_.outcome.runs) {
      const auto colour =
          static_cast<std::size_t>(std::ranges::find(named_, run.job->origin.owner) - named_.begin());
      spread(cpus.at(colour), run.start, run.end, run.cpus);
      spread(gpus.at(colour), run.start, run.end, run.gpus);
      spread(waiting.at(colour), run.ready, run.start, 1);
    }
    const double height = header + panel_height * (summary.gpus > 0 ? 3 : 2);
    add(R"(<svg xmlns="http://www.w3.org/2000/svg" width="{0}" height="{1}" viewBox="0 0 {0} {1}" )"
        R"(font-family="sans-serif" font-size="12" fill="#222">)",
        width, height);
    add("<title>Use and waiting over time: {}</title>", report_.setting());
    add(R"(<rect width="100%" height="100%" fill="#fff"/>)");
    add(R"(<text x="{}" y="26" font-size="16">{}: {}, mean bounded slowdown {:.1f}</text>)", left,
        report_.setting(), text::counted(summary.all.jobs, "job"), summary.all.bounded_slowdown);
    legend();
    panel("CPUs in use", cpus, summary.cpus);
    if (summary.gpus > 0) panel("GPUs in use", gpus, summary.gpus);
    panel("Jobs waiting", waiting, 1);
    add(R"(<text x="{}" y="{}" text-anchor="middle">{} since the first submit</text>)", left + plot_width / 2,
        height - 18, time_unit(span_).second);
    add("</svg>");
    return std::move(svg_);
  }

 private:
  template <typename... Values>
  void add(fmt::format_string<Values...> line, Values&&... values) {
    fmt::format_to(std::back_inserter(svg_), line, std::forward<Values>(values)...);
    svg_ += '\n';
  }

  void spread(Band& band, Time from, Time to, std::int64_t amount) const {
    if (amount == 0) return;
    const auto place = [&](Time time) { return in_seconds(time - report_.summary.first) / span_ * columns; };
    const double begin = place(from), end = place(to);
    for (auto column = static_cast<std::size_t>(begin); column < columns; ++column) {
      const auto edge = static_cast<double>(column);
      if (edge >= end) break;
      band.at(column) += static_cast<double>(amount) * (std::min(end, edge + 1) - std::max(begin, edge));
    }
  }

  void legend() {
    const bool has_others = report_.summary.users.size() > named_.size();
    for (std::size_t colour = 0; colour < named_.size() + (has_others ? 1 : 0); ++colour) {
      const double x = left + plot_width / colours.size() * static_cast<double>(colour);
      const std::string name =
          colour < named_.size() ? "user " + text::printable(named_[colour]) : "other users";
      add(R"(<rect x="{:.0f}" y="42" width="12" height="12" fill="{}"/><text x="{:.0f}" y="52">{}</text>)", x,
          colours.at(colour), x + 17, term::xml_text(text::printable(term::cut_to_width(name, 16))));
    }
  }

  /// The axis goes up to `least_top`, or further if the bands do.
  void panel(std::string_view title, Stack stack, std::int64_t least_top) {
    for (std::size_t colour = 1; colour < stack.size(); ++colour) {
      std::ranges::transform(stack.at(colour), stack.at(colour - 1), stack.at(colour).begin(), std::plus{});
    }
    const double top = std::max(static_cast<double>(least_top), std::ranges::max(stack.back()));
    const double base = next_panel_ + plot_height;
    const auto y_of = [&](double amount) { return base - amount / top * plot_height; };
    add(R"(<text x="{}" y="{}" font-weight="bold">{}</text>)", left, next_panel_ - 10, title);
    next_panel_ += panel_height;

    const double step = std::max(tick_step(top, 5), 1.0);
    for (int tick = 0; tick * step <= top; ++tick) {
      add(R"(<path d="M{} {:.1f}h{}" stroke="#ddd"/><text x="{}" y="{:.1f}" text-anchor="end">{:.0f}</text>)",
          left, y_of(tick * step), plot_width, left - 8, y_of(tick * step) + 4, tick * step);
    }
    // Each band is drawn down to the axis, and those below cover it.
    for (std::size_t colour = std::min(report_.summary.users.size(), stack.size()); colour-- > 0;) {
      std::string outline;
      for (const double amount : stack.at(colour))
        outline += fmt::format("V{:.1f}h{}", y_of(amount), plot_width / columns);
      add(R"(<path d="M{} {}{}V{}z" fill="{}"/>)", left, base, outline, base, colours.at(colour));
    }
    time_axis(base);
  }

  void time_axis(double y) {
    const double span = span_ / time_unit(span_).first, step = tick_step(span, 12);
    add(R"(<path d="M{} {}h{}" stroke="#222"/>)", left, y, plot_width);
    for (int tick = 0; tick * step <= span; ++tick) {
      add(R"(<path d="M{0:.1f} {1}v5" stroke="#222"/><text x="{0:.1f}" y="{2}" text-anchor="middle">{3:g}</text>)",
          left + tick * step / span * plot_width, y, y + 18, tick * step);
    }
  }

  const Report& report_;
  /// In seconds.
  double span_;
  /// The users who have a colour of their own.
  std::vector<std::string_view> named_;
  double next_panel_ = header;
  std::string svg_;
};

}  // namespace

std::string draw_chart(const Report& report) { return Chart{report}.draw(); }

}  // namespace roost::simulator

#include "overview/past_runs.h"

#include <algorithm>
#include <cmath>
#include <set>
#include <tuple>

#include "client/cards.h"

namespace roost::overview {
namespace {

using namespace std::chrono_literals;

/// Commits wait while the store reads, and a row takes it a few microseconds.
constexpr double rows_in_a_burst = 5000, rows_per_second_when_busy = 1500;
/// With fewer new rows than this since the last look, nothing is held up by a burst.
constexpr std::uint32_t few_rows = 100;
constexpr std::size_t most_spans = 20'000, most_gaps = 100;
/// What is shorter than this part of a timeline is too small to be seen by itself.
constexpr int grains = 500;

Duration length_of(const Span& span) { return span.to.value() - span.from; }

auto kind_of(const Span& span) { return std::tie(span.job.set, span.node, span.cards, span.phase); }

/// `span` must not begin after `next`.
void extend(Span& span, const Span& next) {
  const Time end = std::max(span.to.value(), next.to.value());
  const auto whole = static_cast<double>(std::max(end - span.from, 1ms).count());
  const double own = static_cast<double>(length_of(span).count()) / whole,
               other = static_cast<double>(length_of(next).count()) / whole;
  span.booked = {span.booked.cpus * own + next.booked.cpus * other,
                 std::llround(static_cast<double>(span.booked.memory) * own +
                              static_cast<double>(next.booked.memory) * other),
                 span.booked.gpus * own + next.booked.gpus * other};
  span.runs += next.runs;
  span.to = end;
}

/// Joins the runs of a kind that are shorter than the grain, and no further apart. They must be sorted by
/// kind.
void join_short_runs(std::vector<Span>& spans, Duration grain) {
  auto end = spans.begin();
  Span* open = nullptr;
  for (Span& span : spans) {
    const bool is_short = span.runs > 1 || length_of(span) < grain;
    if (is_short && open != nullptr && kind_of(*open) == kind_of(span) &&
        span.from <= open->to.value() + grain) {
      extend(*open, span);
      continue;
    }
    if (&*end != &span) *end = std::move(span);
    if (is_short) open = &*end;
    ++end;
  }
  spans.erase(end, spans.end());
}

/// Joins ever longer runs, until there are few enough. All must have ended.
void condense(std::vector<Span>& spans, std::size_t enough, Duration finest, Duration coarsest) {
  if (spans.size() <= enough) return;
  std::ranges::sort(spans, [](const Span& a, const Span& b) {
    if (a.job.set != b.job.set) return a.job.set < b.job.set;
    return std::pair{kind_of(a), a.from} < std::pair{kind_of(b), b.from};
  });
  for (Duration grain = finest; spans.size() > enough && grain <= coarsest; grain *= 4)
    join_short_runs(spans, grain);
}

/// Returns the others.
std::vector<Span> keep_first(std::vector<Span>& spans, std::size_t count, const auto& order) {
  if (spans.size() <= count) return {};
  const auto end = spans.begin() + static_cast<std::ptrdiff_t>(count);
  std::ranges::nth_element(spans, end, order);
  std::vector<Span> others{std::move_iterator{end}, std::move_iterator{spans.end()}};
  spans.erase(end, spans.end());
  return others;
}

Span span_of(const protocol::SetInfo& set, std::uint32_t proc) {
  return {
      .job = {set.id(), proc}, .owner = set.owner(), .name = set.name().empty() ? set.command() : set.name()};
}

Span span_of(const protocol::RunPage::Run& run, const protocol::SetInfo& set, const protocol::Node& node) {
  Span span = span_of(set, run.proc());
  span.node = run.node();
  for (const std::string& id : run.cards()) span.cards.push_back(client::card_label(node, id));
  span.booked = {static_cast<double>(run.cpus()), run.memory_mib() * bytes_per_mib,
                 run.cards_size() * (run.part() > 0 ? run.part() : 1)};
  span.from = from_millis(run.started_at());
  span.to = std::max(from_millis(run.ended_at()), span.from);
  span.phase = run.phase();
  return span;
}

Span live_span(const Scene& scene, const protocol::Stretch& job, const protocol::Node& node) {
  const protocol::Run& run = job.record().run();
  Span span = span_of(scene.set(job.set()), job.first());
  span.node = run.node();
  span.cards = cards_of(run, node);
  span.booked = booked_by(run);
  span.from = from_millis(run.started_at());
  span.phase = job.record().phase();
  return span;
}

}  // namespace

void PastRuns::read(const Scene& scene, Time back_to) {
  if (landmark() != landmark_) {
    newest_row_ = 0;
    gaps_.clear();
    spans_.clear();
    horizon_.reset();
    rows_allowed_ = rows_in_a_burst;
  }
  const Clock::time_point now = Clock::now();
  const std::chrono::duration<double> rest = now - std::exchange(read_at_, now);
  const std::uint32_t new_rows = read_page(scene, {.after = newest_row_});
  if (new_rows > 0 || newest_row_ == 0) landmark_ = landmark();
  const double rate = new_rows < few_rows ? rows_in_a_burst : rows_per_second_when_busy;
  rows_allowed_ = std::clamp(rows_allowed_ + rest.count() * rate - new_rows, 0.0, rows_in_a_burst);
  while (rows_allowed_ > 0 && !gaps_.empty() && gaps_.back().until >= back_to) {
    const Gap gap = gaps_.back();
    gaps_.pop_back();
    try {
      rows_allowed_ -= read_page(scene, gap);
    } catch (const std::exception&) {
      gaps_.push_back(gap);
      throw;
    }
  }
  stay_small();
}

protocol::RunPage PastRuns::list(std::uint64_t after, std::uint64_t before) {
  protocol::Request request;
  request.mutable_list_runs()->set_after(after);
  request.mutable_list_runs()->set_before(before);
  return std::move(*pool_.call(request).mutable_runs());
}

std::int64_t PastRuns::landmark() {
  return newest_row_ == 0 ? 0 : list(newest_row_ - 1, newest_row_ + 1).reached();
}

std::uint32_t PastRuns::read_page(const Scene& scene, const Gap& gap) {
  const protocol::RunPage page = list(gap.after, gap.before);
  newest_row_ = std::max(newest_row_, page.newest_row());
  if (!page.is_last()) gaps_.push_back({gap.after, page.oldest_row(), from_millis(page.reached())});

  std::vector<Span> spans;
  for (const protocol::RunPage::Run& run : page.runs()) {
    const auto set = std::ranges::lower_bound(page.sets(), run.set(), {}, &protocol::SetInfo::id);
    if (set != page.sets().end() && set->id() == run.set())
      spans.push_back(span_of(run, *set, scene.node(run.node()).node()));
  }
  // A sweep of trivial jobs is only ever seen as a whole, but a few such jobs should keep their ids.
  condense(spans, few_rows, 1s, 1s);
  std::ranges::move(spans, std::back_inserter(spans_));
  return page.rows();
}

void PastRuns::stay_small() {
  condense(spans_, most_spans, 1s, 1h);
  if (spans_.size() > most_spans) {
    const auto ends_later = [](const Span& a, const Span& b) { return a.to > b.to; };
    horizon_ = std::max(horizon_, keep_first(spans_, most_spans * 3 / 4, ends_later).front().to);
  }
  if (gaps_.size() > most_gaps) horizon_ = std::max<std::optional<Time>>(horizon_, gaps_.front().until);
  std::erase_if(gaps_, [&](const Gap& gap) { return gap.until <= horizon_; });
}

Timeline PastRuns::timeline(const Scene& scene, const TimelineQuery& query) const {
  const Time now = scene.now(), to = query.to.value_or(now);
  Timeline found{.from = to - query.length, .to = to};
  const auto is_wanted = [&](const Span& span) {
    return span.from <= to && span.to.value_or(now) >= found.from &&
           (query.node.empty() || span.node == query.node) &&
           (query.owner.empty() || span.owner == query.owner);
  };
  std::ranges::copy_if(spans_, std::back_inserter(found.spans), is_wanted);
  // The history is read after the scene, so a run that has ended since is in both.
  std::set<std::pair<JobId, Time>> ended;
  for (const Span& span : found.spans) {
    if (scene.has_live_run(span.job.set)) ended.emplace(span.job, span.from);
  }
  condense(found.spans, query.limit, std::max(query.length / grains, 1ms), query.length);

  for (const client::NodeStatus& status : scene.pool().nodes()) {
    for (const protocol::Stretch& job : status.runs()) {
      Span span = live_span(scene, job, status.node());
      if (is_wanted(span) && !ended.contains({span.job, span.from})) found.spans.push_back(std::move(span));
    }
  }
  const auto is_longer = [&](const Span& a, const Span& b) {
    return a.to.value_or(now) - a.from > b.to.value_or(now) - b.from;
  };
  found.left_out = keep_first(found.spans, query.limit, is_longer).size();
  std::ranges::sort(found.spans, {},
                    [](const Span& span) { return std::tie(span.from, span.job, span.node); });

  const std::optional<Time> unread = gaps_.empty() ? horizon_ : gaps_.back().until;
  if (unread > found.from) found.complete_since = unread;
  return found;
}

}  // namespace roost::overview

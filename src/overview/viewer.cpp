#include "overview/viewer.h"

#include <algorithm>

#include "ads/values.h"
#include "cli/jobs.h"
#include "cli/wording.h"
#include "client/reasons.h"
#include "overview/past_runs.h"
#include "overview/snapshot.h"

namespace roost::overview {
namespace {

using namespace std::chrono_literals;
using protocol::Explanation;
using protocol::Stretch;

// For how long an answer is given again, for each unit of work that it took. Each is some hundreds of times
// what that unit costs, so an ordinary pool's answers are always fresh.
using Rest = std::chrono::microseconds;
constexpr Rest rest_per_node = 2ms, rest_per_run = 500us, rest_per_step = 40us, rest_per_span = 400us;
constexpr Rest rest_per_explained_node = 300us, rest_per_row = 25ms, rest_per_queued_set = 100us;
/// So that a long page is not much older than a screenful.
constexpr std::size_t most_rows_rested_for = 80;
/// Reasons and labels draw on a scene that is no older than this, unless a new one is costly.
constexpr Duration life_of_backdrop = 1s;

Duration rest_after(std::uint64_t units, Rest each) {
  return std::chrono::floor<Duration>(each * static_cast<std::int64_t>(units));
}

Duration life_of(const protocol::PoolInfo& pool) {
  std::uint64_t runs = 0;
  for (const client::NodeStatus& node : pool.nodes()) runs += node.runs().size();
  return rest_after(pool.nodes().size(), rest_per_node) + rest_after(runs, rest_per_run);
}

protocol::ListQueue to_message(const SetQuery& query) {
  protocol::ListQueue request;
  // The enumerations are in the same order.
  request.set_state(static_cast<protocol::ListQueue::State>(query.state));
  request.set_order(static_cast<protocol::ListQueue::Order>(query.order));
  request.set_owner(query.owner);
  request.set_text(query.text);
  request.set_parent(query.parent);
  request.set_is_descending(query.is_descending);
  request.set_offset(query.offset);
  request.set_limit(query.limit);
  return request;
}

std::string warning_of(const protocol::SetInfo& set, const std::vector<Job>& running) {
  for (const Job& job :
       std::ranges::equal_range(running, set.id(), {}, [](const Job& any) { return any.id.set; })) {
    if (!job.warning.empty()) return cli::as_warning_of(set, job.id, job.warning);
  }
  return "";
}

}  // namespace

struct Viewer::Parts {
  explicit Parts(Home home) : pool{std::move(home)} { pool.only_watch(); }

  const Scene& scene(Duration tolerable_age);
  const std::shared_ptr<const Snapshot>& snapshot(Duration tolerable_age);
  protocol::QueuePage list_queue(const protocol::ListQueue& request);
  /// In brief, with expected starts. It adds its cost to `life`.
  std::map<JobId, Explanation> explain(const protocol::Selection& waiting, Duration& life);
  std::vector<Set> rows_of(const protocol::QueuePage& page, Duration& life);

  client::Pool pool;
  Submissions submissions{pool};
  PastRuns past_runs{pool};

  std::optional<Scene> latest_scene;
  Clock::time_point seen_at;
  /// Of that scene, once it has been asked for.
  std::shared_ptr<const Snapshot> latest_snapshot;

  Kept<SetQuery, Page<Set>> sets;
  Kept<FinishedQuery, Page<Set>> finished_sets;
  Kept<SetId, SetDetail> set_details;
  Kept<TimelineQuery, Timeline> timelines;
};

const Scene& Viewer::Parts::scene(Duration tolerable_age) {
  if (latest_scene && Clock::now() < seen_at + std::max(tolerable_age, life_of(latest_scene->pool())))
    return *latest_scene;
  protocol::Request request;
  request.set_glance(true);
  latest_scene.emplace(std::move(*pool.call(request).mutable_glance()));
  seen_at = Clock::now();
  latest_snapshot.reset();
  return *latest_scene;
}

const std::shared_ptr<const Snapshot>& Viewer::Parts::snapshot(Duration tolerable_age) {
  const Scene& shown = scene(tolerable_age);
  if (!latest_snapshot) latest_snapshot = std::make_shared<Snapshot>(snapshot_of(shown, submissions));
  return latest_snapshot;
}

protocol::QueuePage Viewer::Parts::list_queue(const protocol::ListQueue& request) {
  protocol::Request outer;
  *outer.mutable_list_queue() = request;
  return std::move(*pool.call(outer).mutable_queue());
}

std::map<JobId, Explanation> Viewer::Parts::explain(const protocol::Selection& waiting, Duration& life) {
  std::map<JobId, Explanation> found;
  if (waiting.ranges().empty()) return found;
  life += rest_after(std::uint64_t{1} * waiting.ranges_size() * scene(life_of_backdrop).pool().nodes_size(),
                     rest_per_explained_node);
  protocol::Request request;
  *request.mutable_explain()->mutable_selection() = waiting;
  request.mutable_explain()->set_with_starts(true);
  protocol::Reply reply = pool.call(request);
  for (Explanation& why : *reply.mutable_explanations()->mutable_jobs())
    found[{why.set(), why.proc()}].Swap(&why);
  return found;
}

std::vector<Set> Viewer::Parts::rows_of(const protocol::QueuePage& page, Duration& life) {
  life += rest_after(page.steps(), rest_per_step);
  life += rest_after(std::min<std::size_t>(page.sets().size(), most_rows_rested_for), rest_per_row);
  protocol::Selection waiting;
  std::vector<Submissions::Wanted> examples;
  examples.reserve(page.sets().size());
  for (const protocol::QueuePage::Set& set : page.sets()) {
    examples.push_back({&set.info(), set.example().first(), &set.example().record()});
    if (set.info().counts().waiting() > 0) waiting.add_ranges()->set_set(set.info().id());
  }
  const std::map<JobId, Explanation> explanations = explain(waiting, life);
  submissions.study(examples);

  const std::vector<Job>& running = snapshot(life_of_backdrop)->running;
  const Scene& backdrop = *latest_scene;
  std::vector<Set> rows;
  rows.reserve(page.sets().size());
  for (const protocol::QueuePage::Set& set : page.sets()) {
    const Stretch& example = set.example();
    const JobId id = protocol::first_job(example);
    Set& row = rows.emplace_back(set_row(set.info(), submissions.description(id)));
    row.warning = warning_of(set.info(), running);
    const auto why = explanations.lower_bound({id.set, 0});
    const bool is_explained = why != explanations.end() && why->first.set == id.set;
    if (is_explained) row.forecast = forecast_of(why->second, backdrop.now());
    if (example.record().phase() == protocol::HELD) {
      row.reason = cli::as_reason_of(set.info(), example, cli::reason_and_remedy(id, example.record()));
    } else if (is_explained) {
      row.reason = client::brief_reason(why->second, backdrop.pool());
    }
  }
  return rows;
}

Viewer::Viewer(Home home) : parts_{std::make_unique<Parts>(std::move(home))} {}
Viewer::~Viewer() = default;

std::shared_ptr<const Snapshot> Viewer::snapshot() { return parts_->snapshot({}); }

Page<Set> Viewer::sets(const SetQuery& query) {
  return parts_->sets.get(query, [&](Duration& life) {
    const protocol::QueuePage page = parts_->list_queue(to_message(query));
    return Page<Set>{parts_->rows_of(page, life), page.total(),
                     std::uint64_t{query.offset} + page.sets().size() < page.total()};
  });
}

Page<Set> Viewer::finished_sets(const FinishedQuery& query) {
  return parts_->finished_sets.get(query, [&](Duration& life) {
    const std::uint32_t limit = std::min(query.limit, most_rows);
    protocol::Request request;
    protocol::ListSets& list = *request.mutable_list_sets();
    list.set_finished(true);
    list.set_owner(query.owner);
    list.set_limit(limit + 1);
    if (query.before != 0) list.add_ids(query.before);
    const protocol::Reply reply = parts_->pool.call(request);
    const auto& sets = reply.sets().sets();
    Page<Set> page{.has_more = std::cmp_greater(sets.size(), limit)};
    for (int index = sets.size(); index-- > 0 && page.rows.size() < limit;)
      page.rows.push_back(set_row(sets[index], nullptr));
    // The store passes over the sets in the queue to find these.
    life = rest_after(parts_->snapshot(life_of_backdrop)->sets, rest_per_queued_set);
    return page;
  });
}

SetDetail Viewer::set(SetId id) {
  return parts_->set_details.get(id, [&](Duration& life) {
    protocol::ListQueue request;
    request.set_only(id);
    request.set_limit(1);
    const protocol::QueuePage queued = id == 0 ? protocol::QueuePage{} : parts_->list_queue(request);
    const protocol::SetInfo set = queued.sets().empty() ? find_set(parts_->pool, id) : queued.sets(0).info();
    // A lone job's edits are its set's too.
    const protocol::JobRecord record =
        set.job_count() == 1 ? find_record(parts_->pool, set, 0) : protocol::JobRecord{};
    const classad::Ad first = parts_->submissions.ads(set)->ad(0, record);
    const Description description = Description::of(first);
    SetDetail detail{queued.sets().empty() ? set_row(set, &description)
                                           : parts_->rows_of(queued, life).front()};
    if (queued.sets().empty()) detail.set.reason = cli::recorded_reason(record);
    detail.directory = ads::string_of(first, "Iwd");
    detail.queue = ads::string_of(first, "BatchQueue");
    detail.submitted_on = set.host();
    return detail;
  });
}

Timeline Viewer::timeline(const TimelineQuery& query) {
  return parts_->timelines.get(query, [&](Duration& life) {
    const Scene& scene = parts_->scene(life_of_backdrop);
    parts_->past_runs.read(scene, query.to.value_or(scene.now()) - query.length);
    life = rest_after(parts_->past_runs.size(), rest_per_span);
    return parts_->past_runs.timeline(scene, query);
  });
}

void Viewer::forget_answers() {
  parts_->latest_scene.reset();
  parts_->sets.clear();
  parts_->finished_sets.clear();
  parts_->set_details.clear();
  parts_->timelines.clear();
}

}  // namespace roost::overview

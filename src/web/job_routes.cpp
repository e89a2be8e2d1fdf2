// Jobs, as the commands' JSON has them.
#include <algorithm>
#include <array>
#include <map>
#include <set>

#include <fmt/core.h>

#include "cli/reports.h"
#include "cli/wording.h"
#include "client/owners.h"
#include "overview/submissions.h"
#include "protocol/phases.h"
#include "text/strings.h"
#include "web/routes.h"

namespace roost::web {
namespace {

using protocol::Phase;
using protocol::Stretch;

constexpr std::uint64_t most_jobs_in_a_report = 2000;
/// Of the daemon's, for one of ours.
constexpr int most_pages_read = 20;
/// A user's expressions can make each job slow to describe. A page ends early then.
constexpr auto longest_step = std::chrono::seconds{1};

/// A job that is to be listed, and the cursor of a page that begins with it.
struct Row {
  JobId id;
  std::shared_ptr<const Stretch> stretch;
  std::string cursor;
};

struct Listed {
  std::vector<Row> rows;
  std::string next_cursor;
};

/// The daemon's cursor, which leads to one of its pages, and the job from there on that comes first:
/// "8812-12.3".
struct Cursor {
  std::optional<std::uint64_t> page;
  std::optional<JobId> job;

  static Cursor of(const Call& call) {
    const std::string typed = call.text("cursor");
    const std::size_t dash = typed.find('-');
    if (typed.empty()) return {};
    const auto job = parse_job_pattern(std::string_view{typed}.substr(dash + 1));
    const Cursor cursor{text::to_number<std::uint64_t>(std::string_view{typed}.substr(0, dash)),
                        job && job->proc ? std::optional{JobId{job->set, *job->proc}} : std::nullopt};
    if (cursor.text() != typed) throw call.bad("cursor", "what `next` gives");
    return cursor;
  }

  std::string text() const {
    return fmt::format("{}-{}", page ? std::to_string(*page) : "", job ? to_string(*job) : "");
  }
};

std::optional<Phase> phase_asked(const Call& call) {
  std::array<std::string_view, std::size(cli::all_phases)> names;
  std::ranges::transform(cli::all_phases, names.begin(), [](Phase phase) { return cli::state_name(phase); });
  const auto index = call.choice("state", names);
  return index ? std::optional{cli::all_phases[*index]} : std::nullopt;
}

/// Gathers a page from the queue, by id, or from the history, newest first.
class Pager {
 public:
  Pager(const Call& call, client::Pool& pool, bool in_history)
      : pool_{pool},
        in_history_{in_history},
        limit_{call.limit()},
        phase_{phase_asked(call)},
        user_{call.text("user")},
        cursor_{Cursor::of(call)} {}

  Listed list(const protocol::Selection& selection = {}) && {
    protocol::Request request;
    protocol::ListJobs& asked = *request.mutable_list_jobs();
    *asked.mutable_selection() = selection;
    asked.set_finished(in_history_);
    if (phase_) asked.set_phase(*phase_);
    if (user_.empty()) asked.set_limit(limit_ + 1);
    for (int count = 0; count < most_pages_read; ++count) {
      if (cursor_.page) asked.set_cursor(*cursor_.page);
      const protocol::Reply reply = pool_.call(request);
      if (!take(reply.jobs())) return std::move(listed_);
      cursor_.page = reply.jobs().has_cursor() ? std::optional{reply.jobs().cursor()} : std::nullopt;
      if (!cursor_.page) break;
    }
    if (cursor_.page) {
      listed_.next_cursor = cursor_.text();
    } else if (in_history_ && cursor_.job) {
      throw Refusal{Status::conflict, "the job that this page began with has left the history; start again"};
    }
    return std::move(listed_);
  }

 private:
  /// These return false once our page is full.
  bool take(const protocol::JobPage& page) {
    std::set<SetId> sets;
    for (const Stretch& jobs : page.stretches()) sets.insert(jobs.set());
    auto owners = user_.empty() ? std::map<SetId, std::string>{} : client::owners_of(pool_, sets);
    return std::ranges::all_of(page.stretches(), [&](const Stretch& jobs) {
      const protocol::Range left = after_cursor(protocol::range_of(jobs));
      return owners[jobs.set()] != user_ || left.first == left.end ||
             take(std::make_shared<Stretch>(jobs), left);
    });
  }

  bool take(const std::shared_ptr<const Stretch>& jobs, const protocol::Range& range) {
    for (std::uint32_t step = 0; step < range.end - range.first; ++step) {
      const JobId id{range.set, in_history_ ? range.end - 1 - step : range.first + step};
      std::string cursor = Cursor{cursor_.page, id}.text();
      if (listed_.rows.size() == limit_) {
        listed_.next_cursor = std::move(cursor);
        return false;
      }
      listed_.rows.push_back({id, jobs, std::move(cursor)});
    }
    return true;
  }

  /// Leaves out the jobs of earlier pages.
  protocol::Range after_cursor(protocol::Range range) {
    if (!cursor_.job) return range;
    const JobId first = *cursor_.job;
    const bool holds_it = JobId{range.set, range.first} <= first && first < JobId{range.set, range.end};
    if (!holds_it && (in_history_ || JobId{range.set, range.first} < first)) return {};
    if (holds_it && in_history_) range.end = first.proc + 1;
    if (holds_it && !in_history_) range.first = first.proc;
    cursor_.job.reset();
    return range;
  }

  client::Pool& pool_;
  bool in_history_;
  std::uint32_t limit_;
  std::optional<Phase> phase_;
  std::string user_;
  Cursor cursor_;
  Listed listed_;
};

Listed by_number(const Call& call, client::Pool& pool, const protocol::SetInfo& set) {
  const std::uint32_t first = call.position(), end = std::min(first + call.limit(), set.job_count());
  Listed listed{.next_cursor = end < set.job_count() ? std::to_string(end) : ""};
  cli::for_each_record(pool, {set.id(), first, end}, [&](JobId id, const protocol::JobRecord& record) {
    const auto job = std::make_shared<Stretch>();
    job->set_set(id.set);
    job->set_first(id.proc);
    job->set_count(1);
    *job->mutable_record() = record;
    listed.rows.push_back({id, job, std::to_string(id.proc)});
    return true;
  });
  return listed;
}

/// Visits the rows, and ends the page where that has taken too long.
void for_each_in_time(Listed& listed, const std::function<void(const Row&)>& visit) {
  const Clock::time_point deadline = Clock::now() + longest_step;
  for (auto row = listed.rows.begin(); row != listed.rows.end(); ++row) {
    if (row != listed.rows.begin() && Clock::now() > deadline) {
      listed.next_cursor = row->cursor;
      listed.rows.erase(row, listed.rows.end());
      return;
    }
    visit(*row);
  }
}

Response page_of_jobs(const Call& call, client::Pool& pool, Listed listed,
                      std::optional<std::uint64_t> total = {}) {
  cli::Jobs jobs{pool};
  std::map<JobId, cli::Job> made;
  // Waiting jobs that ask for the same have the same reason, so only the first of them is explained.
  protocol::Selection firsts;
  JobId alike_until;
  for_each_in_time(listed, [&](const Row& row) {
    const cli::Job& job = made[row.id] = jobs.make(row.id, row.stretch->record());
    if (job.record.phase() != protocol::WAITING || row.id < alike_until) return;
    alike_until = {row.id.set, row.id.proc + (row.stretch->count() > 1 ? jobs.alike(job, *row.stretch) : 1)};
    firsts.MergeFrom(cli::to_message({row.id.set, row.id.proc, row.id.proc + 1}));
  });
  std::map<JobId, protocol::Explanation> explanations = jobs.explain(firsts);
  // One that has started meanwhile has none.
  for (const protocol::JobRange& first : firsts.ranges())
    explanations.try_emplace({first.set(), first.first()});

  std::vector<Json> items;
  for_each_in_time(listed, [&](const Row& row) {
    const cli::Job& job = made.at(row.id);
    std::string reason = cli::reason_and_remedy(row.id, job.record);
    if (job.record.phase() == protocol::WAITING) {
      protocol::Explanation& why = std::prev(explanations.upper_bound(row.id))->second;
      reason = jobs.reason(why);
      why.clear_has_reservation();
    }
    items.push_back(cli::job_json(job, jobs.now(), reason, jobs.warning(job.record)));
  });
  return call.page(items, total, listed.next_cursor);
}

cli::Selection whole_set(const Call& call, client::Pool& pool) {
  const protocol::SetInfo set = overview::find_set(pool, call.set());
  return cli::Selection::of({&set, 1});
}

}  // namespace

JobId existing_job(const Call& call, client::Pool& pool) {
  const JobPattern named = call.jobs();
  const JobId id{named.set, named.proc.value_or(0)};
  const std::uint64_t count = cli::Selection::known(pool, {id.set}).job_count();
  if (id.proc >= count) throw overview::NoSuchJob{fmt::format("there is no job {}", to_string(id))};
  if (!named.proc && count > 1) {
    throw overview::NoSuchJob{fmt::format(
        "{0} is a set of {1} jobs: name one, such as {0}.0, or see /api/v1/sets/{0}", id.set, count)};
  }
  return id;
}

Response list_queued_jobs(const Call& call, Sources& sources) {
  return page_of_jobs(call, sources.pool(), Pager{call, sources.pool(), false}.list());
}

Response list_finished_jobs(const Call& call, Sources& sources) {
  return page_of_jobs(call, sources.pool(), Pager{call, sources.pool(), true}.list());
}

Response list_jobs_of_set(const Call& call, Sources& sources) {
  client::Pool& pool = sources.pool();
  const protocol::SetInfo set = overview::find_set(pool, call.set());
  const std::optional<Phase> phase = phase_asked(call);
  if (!phase) return page_of_jobs(call, pool, by_number(call, pool, set), set.job_count());
  const std::uint32_t total = cli::count_of(set.counts(), *phase);
  if (total == 0) return call.page({}, 0, "");
  const protocol::Selection all = cli::to_message({set.id(), 0, set.job_count()});
  return page_of_jobs(call, pool, Pager{call, pool, protocol::is_finished(*phase)}.list(all), total);
}

Response get_job(const Call& call, Sources& sources) {
  cli::Jobs jobs{sources.pool()};
  const cli::Job job = jobs.fetch(existing_job(call, sources.pool()));
  return Response::json(cli::job_json(job, jobs.now(), jobs.reason(job), jobs.warning(job.record)));
}

Response explain_job(const Call& call, Sources& sources) {
  cli::Jobs jobs{sources.pool()};
  const std::string id = to_string(existing_job(call, sources.pool()));
  const std::string_view word = id;
  return Response::json(cli::public_why_json(jobs, cli::Selection::named(sources.pool(), {&word, 1})));
}

Response explain_set(const Call& call, Sources& sources) {
  cli::Jobs jobs{sources.pool()};
  return Response::json(cli::public_why_json(jobs, whole_set(call, sources.pool())));
}

Response report_on_set(const Call& call, Sources& sources) {
  cli::Jobs jobs{sources.pool()};
  return Response::json(cli::report_json(jobs, whole_set(call, sources.pool()), most_jobs_in_a_report));
}

}  // namespace roost::web

#include "overview/own_jobs.h"

#include <algorithm>
#include <list>

#include <fmt/core.h>

#include "ads/variables.h"
#include "cli/dag_state.h"
#include "cli/relay.h"
#include "cli/wording.h"
#include "client/dags.h"
#include "overview/submissions.h"
#include "protocol/phases.h"
#include "text/strings.h"

namespace roost::overview {
namespace {

using protocol::Act;
using protocol::Stream;

constexpr std::size_t most_open_streams = 16, most_parents = 100;

struct Verb {
  Act::Verb verb;
  std::string_view name, done;
};

Verb verb_of(Action action) {
  switch (action) {
    case Action::hold: return {Act::HOLD, "hold", "Held"};
    case Action::release: return {Act::RELEASE, "release", "Released"};
    case Action::cancel: return {Act::CANCEL, "cancel", "Cancelled"};
    default: return {Act::RETRY, "retry", "Retrying"};
  }
}

/// One stream of a job. It is kept between reads, since one on another node takes a call to reach.
struct OpenStream {
  OpenStream(client::Pool& pool, const cli::Job& job, Stream which, std::string its_path)
      : id{job.id},
        submitted_at{job.set.submitted_at()},
        stream{which},
        path{std::move(its_path)},
        files{pool, job.set, job.record,
              [&]() -> const protocol::PoolInfo& { return nodes = pool.describe(); }},
        source{files.stream(stream, path)} {
    nodes = {};
  }

  JobId id;
  std::int64_t submitted_at;
  Stream stream;
  std::string path;
  protocol::PoolInfo nodes;
  client::JobFiles files;
  client::Source source;
};

std::optional<transfer::Piece> read_piece(const client::Source& source, std::optional<std::uint64_t> asked,
                                          std::uint64_t length, std::uint64_t& offset) {
  const auto whole = source(0, 0);
  if (!whole) return std::nullopt;
  offset = !asked ? whole->size - std::min(whole->size, length) : *asked > whole->size ? 0 : *asked;
  return offset == whole->size ? whole : source(offset, length);
}

Dag dag_of(const cli::DagState& state) {
  const dag::Graph& graph = state.dag().graph;
  Dag dag;
  dag.nodes.reserve(graph.node_count());
  for (dag::NodeIndex index = 0; index < graph.node_count(); ++index) {
    const dag::Node& node = state.dag().nodes[index];
    const dag::NodeProgress& progress = state.progress().nodes[index];
    dag.nodes.push_back({.name = node.name,
                         .state = std::string{cli::state_name(state.state(index))},
                         .reason = state.reason(index),
                         .set = progress.set,
                         .jobs = progress.jobs,
                         .retry = progress.retry,
                         .is_dag = node.description->kind == dag::Description::Kind::subdag,
                         .parents = graph.parent_nodes(index, most_parents)});
  }
  return dag;
}

}  // namespace

struct OwnJobs::Parts {
  explicit Parts(Home home) : pool{std::move(home)} { pool.only_watch(); }

  protocol::SetInfo own_set(SetId id);
  cli::Job own_job(JobId id);
  OpenStream& open(const cli::Job& job, Stream stream, const std::string& path);

  client::Pool pool;
  Submissions submissions{pool};
  /// The latest to be read is first.
  std::list<OpenStream> streams;
  Kept<JobId, protocol::JobRecord> records;
  Kept<SetId, std::shared_ptr<const Dag>> dags;
};

protocol::SetInfo OwnJobs::Parts::own_set(SetId id) {
  protocol::SetInfo set = find_set(pool, id);
  if (pool.caller().owns(set)) return set;
  throw NotYours{
      fmt::format("{} {} is {}'s", set.job_count() == 1 ? "job" : "set", cli::set_id(set), set.owner())};
}

cli::Job OwnJobs::Parts::own_job(JobId id) {
  cli::Job job{id, own_set(id.set)};
  job.record = records.get(id, [&](Duration& life) {
    const Clock::time_point start = Clock::now();
    protocol::JobRecord record = find_record(pool, job.set, id.proc);
    // The history of a large set takes a while to search.
    if (!protocol::is_in_queue(record)) life = life_of_work_since(start);
    return record;
  });
  job.ad = submissions.ads(job.set)->ad(id.proc, job.record);
  return job;
}

OpenStream& OwnJobs::Parts::open(const cli::Job& job, Stream stream, const std::string& path) {
  const auto known = std::ranges::find_if(streams, [&](const OpenStream& open) {
    return open.id == job.id && open.submitted_at == job.set.submitted_at() && open.stream == stream &&
           open.path == path;
  });
  if (known == streams.end()) {
    streams.emplace_front(pool, job, stream, path);
    if (streams.size() > most_open_streams) streams.pop_back();
  } else {
    streams.splice(streams.begin(), streams, known);
    known->files.note(job.record);
  }
  return streams.front();
}

OwnJobs::OwnJobs(Home home) : parts_{std::make_unique<Parts>(std::move(home))} {}
OwnJobs::~OwnJobs() = default;

Acted OwnJobs::act(Action action, JobPattern jobs, const std::string& reason) {
  const protocol::SetInfo set = parts_->own_set(jobs.set);
  const std::string id = jobs.proc ? to_string({jobs.set, *jobs.proc}) : cli::set_id(set);
  if (jobs.proc >= set.job_count()) throw NoSuchJob{fmt::format("there is no job {}", id)};
  const Verb verb = verb_of(action);
  Act request;
  request.set_verb(verb.verb);
  *request.mutable_selection() =
      cli::to_message({jobs.set, jobs.proc.value_or(0), jobs.proc ? *jobs.proc + 1 : set.job_count()});
  if (action == Action::retry) request.add_only_phases(protocol::FAILED);
  request.set_reason(reason);
  const protocol::Acted acted = parts_->pool.act(request);
  parts_->records.clear();
  parts_->dags.clear();

  std::uint64_t changed = 0;
  for (const protocol::Acted::Result& result : acted.results()) changed += result.changed();
  if (changed > 0) return {changed, fmt::format("{} {}.", verb.done, text::counted(changed, "job"))};
  const std::string state =
      jobs.proc ? std::string{cli::state_name(find_record(parts_->pool, set, *jobs.proc).phase())}
                : cli::describe(find_set(parts_->pool, jobs.set).counts());
  return {0, fmt::format("Nothing to {} in {}: {}.", verb.name, id, state)};
}

Output OwnJobs::output(JobId id, Stream stream, std::optional<std::uint64_t> offset, std::uint64_t length) {
  // The record is older than the read that follows it, so nothing is written after one that is not live.
  const cli::Job job = parts_->own_job(id);
  Output output{.path = cli::stream_path(job, stream), .is_live = cli::is_under_way(job.record)};
  if (output.path.empty() || !cli::has_executed(job.record)) return output;
  OpenStream& open = parts_->open(job, stream, output.path);
  if (auto piece = read_piece(open.source, offset, std::min(length, most_output), output.offset)) {
    output.size = piece->size;
    output.bytes = std::move(piece->bytes);
  } else {
    output.offset = output.size = offset.value_or(0);
    output.trouble = open.files.trouble();
    output.is_live = true;
  }
  return output;
}

std::vector<std::string> OwnJobs::environment(JobId id) {
  const cli::Job job = parts_->own_job(id);
  const std::shared_ptr<const ads::JobAds> ads = parts_->submissions.ads(job.set);
  // Merging keeps what is there, so the strongest comes first.
  ads::Variables variables = ads::own_variables(job.ad);
  variables.merge(ads::read_entries(ads->submission().command_line().environment()));
  variables.merge(ads::read_entries(ads->submission().environment()));
  std::vector<std::string> entries;
  entries.reserve(variables.size());
  for (const auto& [name, value] : variables) entries.push_back(fmt::format("{}={}", name, value));
  return entries;
}

std::shared_ptr<const Dag> OwnJobs::dag(SetId driver) {
  return parts_->dags.get(driver, [&](Duration& life) {
    const Clock::time_point start = Clock::now();
    const cli::Job job = parts_->own_job({driver, 0});
    if (!client::is_dag_driver(job.set)) throw NoSuchJob{fmt::format("{} is no DAG", cli::set_id(job.set))};
    cli::Jobs jobs{parts_->pool};
    auto dag = std::make_shared<const Dag>(dag_of(cli::DagState{jobs, job}));
    life = life_of_work_since(start);
    return dag;
  });
}

}  // namespace roost::overview

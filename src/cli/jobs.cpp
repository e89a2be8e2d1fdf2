#include "cli/jobs.h"

#include <algorithm>
#include <deque>
#include <vector>

#include <fmt/core.h>

#include "ads/gangs.h"
#include "ads/prerequisites.h"
#include "cli/card_state.h"
#include "cli/whereabouts.h"
#include "cli/wording.h"
#include "client/jobs.h"
#include "client/reasons.h"
#include "protocol/phases.h"
#include "scheduler/needs.h"

namespace roost::cli {
namespace {

using protocol::JobRecord;
using protocol::Range;
using protocol::Stretch;

constexpr std::uint32_t jobs_in_a_window = 4096;
constexpr std::size_t most_cached_sets = 64;

/// The records of a few consecutive jobs.
class Window {
 public:
  Window(client::Pool& pool, const Range& range) : first_{range.first}, records_(range.end - range.first) {
    std::size_t missing = records_.size();
    const auto keep = [&](const Stretch& jobs) {
      const Stretch& kept = stretches_.emplace_back(protocol::clip(jobs, range));
      const auto places = std::span{records_}.subspan(kept.first() - first_, kept.count());
      missing -= std::ranges::count(places, nullptr);
      std::ranges::fill(places, &kept.record());
      return missing > 0;
    };
    // A job that moves from one listing to the other meanwhile shows in the next.
    for (const auto listing :
         {client::Listing::queue, client::Listing::history_oldest_first, client::Listing::queue}) {
      if (missing > 0) client::for_each_stretch(pool, listing, to_message(range), keep);
    }
  }

  /// Null if the pool has forgotten the job.
  const JobRecord* record(std::uint32_t proc) const { return records_[proc - first_]; }

 private:
  std::uint32_t first_;
  std::deque<Stretch> stretches_;
  std::vector<const JobRecord*> records_;
};

}  // namespace

bool for_each_record(client::Pool& pool, const Range& range,
                     const std::function<bool(JobId, const JobRecord&)>& visit) {
  for (std::uint32_t first = range.first; first < range.end; first += jobs_in_a_window) {
    const std::uint32_t end = std::min(range.end, first + jobs_in_a_window);
    const Window window{pool, {range.set, first, end}};
    for (std::uint32_t proc = first; proc < end; ++proc) {
      const JobRecord* record = window.record(proc);
      if (record != nullptr && !visit({range.set, proc}, *record)) return false;
    }
  }
  return true;
}

const Jobs::Set& Jobs::set(SetId id) {
  if (const auto cached = sets_.find(id); cached != sets_.end()) return cached->second;
  if (sets_.size() == most_cached_sets) sets_.clear();

  protocol::Request request;
  request.mutable_get_submissions()->add_ids(id);
  protocol::Reply reply = pool_.call(request);
  if (reply.stored_sets().sets().empty()) throw std::runtime_error{fmt::format("there is no job {}", id)};
  protocol::StoredSet& stored = *reply.mutable_stored_sets()->mutable_sets(0);
  auto submission = std::make_shared<const protocol::Submission>(std::move(*stored.mutable_submission()));
  return sets_[id] = {stored.info(), std::make_unique<ads::JobAds>(stored.info(), std::move(submission))};
}

Job Jobs::make(JobId id, const JobRecord& record) {
  const Set& its = set(id.set);
  return {id, its.info, record, its.ads->ad(id.proc, record)};
}

Job Jobs::fetch(JobId id) {
  const Window window{pool_, {id.set, id.proc, id.proc + 1}};
  const JobRecord* record = window.record(id.proc);
  if (record == nullptr) throw std::runtime_error{fmt::format("there is no job {}", to_string(id))};
  return make(id, *record);
}

void Jobs::for_each(const Selection& selection, const std::function<bool(JobId, const JobRecord&)>& visit) {
  for (const Range& range : selection.ranges()) {
    if (!for_each_record(pool_, range, visit)) return;
  }
}

protocol::Counts Jobs::count(const Selection& selection) {
  protocol::Counts counts;
  if (selection.empty()) return counts;
  if (selection.has_whole_sets()) {
    protocol::ListSets request;
    for (const auto& [id, info] : selection.sets()) request.add_ids(id);
    const protocol::Sets reply = pool_.list_sets(request);
    for (const protocol::SetInfo& info : reply.sets()) protocol::add(counts, info.counts());
  } else {
    for_each(selection, [&](JobId, const JobRecord& record) {
      protocol::count(counts, record, 1);
      return true;
    });
  }
  return counts;
}

std::string Jobs::reason(const Job& job) {
  if (job.record.phase() != protocol::WAITING) return reason_and_remedy(job.id, job.record);
  const auto found = explain(to_message({job.id.set, job.id.proc, job.id.proc + 1}));
  return found.empty() ? "" : reason(found.begin()->second);
}

std::map<JobId, protocol::Explanation> Jobs::explain(const protocol::Selection& jobs) {
  std::map<JobId, protocol::Explanation> found;
  protocol::Explanations reply = pool_.explain(jobs, false);
  for (protocol::Explanation& why : *reply.mutable_jobs()) found[{why.set(), why.proc()}].Swap(&why);
  return found;
}

std::string Jobs::reason(const protocol::Explanation& why) { return client::brief_reason(why, pool_info()); }

const client::NodeStatus* Jobs::silent_node(const JobRecord& record) {
  if (!protocol::has_live_run(record) || cluster().silent.empty()) return nullptr;
  for (int rank = 0; rank < ads::ranks_of(record); ++rank) {
    const protocol::Run& run = ads::run_of(record, rank);
    const auto found = cluster().silent.find(run.node());
    if (found != cluster().silent.end() && run.state().stage() != launch::RunState::ENDED)
      return found->second;
  }
  return nullptr;
}

bool Jobs::has_warning(const JobRecord& record) {
  return has_gpu_warning(record) || silent_node(record) != nullptr;
}

std::string Jobs::warning(const JobRecord& record) {
  if (const client::NodeStatus* node = silent_node(record)) return contact_warning(record, *node, now());
  return has_gpu_warning(record) ? gpu_warning(record, pool_info()) : "";
}

std::uint32_t Jobs::alike(const Job& job, const Stretch& stretch) {
  if (!site_) site_ = std::make_shared<scheduler::Site>(pool_info().policy(), client::nodes_of(pool_info()));
  std::vector<std::string> attributes = scheduler::attributes_read(job.ad, *site_).attributes;
  std::ranges::move(ads::prerequisite_attributes(), std::back_inserter(attributes));
  return set(job.id.set).ads->alike(stretch, job.id.proc, job.ad, std::move(attributes));
}

const protocol::PoolInfo& Jobs::pool_info() {
  if (!pool_info_) pool_info_ = pool_.describe();
  return *pool_info_;
}

const protocol::PoolInfo& Jobs::look() {
  cluster_.reset();
  return pool_info_.emplace(pool_.look());
}

const Jobs::Cluster& Jobs::cluster() {
  if (cluster_) return *cluster_;
  Cluster found;
  // A daemon that is yet to be started has made no socket.
  if (pool_info_ || !pool_.is_running() || client::may_be_cluster(pool_.home())) {
    found.exists = client::is_cluster(pool_info());
    found.clock_ahead = client::own_skew(pool_info());
    for (const client::NodeStatus& node : pool_info().nodes()) {
      if (!client::is_in_contact(node)) found.silent[node.node().name()] = &node;
    }
  }
  return cluster_.emplace(std::move(found));
}

bool Jobs::is_on_cluster() { return cluster().exists; }

Time Jobs::now() { return current_time() - cluster().clock_ahead; }

std::string as_reason_of(const protocol::SetInfo& set, const Stretch& example, std::string reason) {
  const protocol::Phase phase = example.record().phase();
  if (reason.empty() || phase == overall_phase(set.counts())) return reason;
  return fmt::format("{} is {}: {}", to_string(protocol::first_job(example)), state_name(phase), reason);
}

std::string as_warning_of(const protocol::SetInfo& set, JobId job, const std::string& warning) {
  return set.job_count() == 1 ? warning : fmt::format("job {}: {}", to_string(job), warning);
}

SetReasons::SetReasons(Jobs& jobs, const client::Scope& scope) : jobs_{jobs} {
  client::for_each_stretch(jobs.pool(), client::Listing::queue, scope, [&](const Stretch& some) {
    const protocol::Phase phase = some.record().phase();
    if (protocol::has_live_run(some.record()) && jobs.has_warning(some.record()))
      warned_of_.try_emplace(some.set(), some);
    if (phase != protocol::WAITING && phase != protocol::HELD) return true;
    Stretch& example = examples_.try_emplace(some.set(), some).first->second;
    if (phase == protocol::HELD && example.record().phase() != protocol::HELD) example = some;
    return true;
  });
  protocol::Selection waiting;
  for (const auto& [set, example] : examples_) {
    if (example.record().phase() == protocol::WAITING) client::add_job(waiting, protocol::first_job(example));
  }
  explanations_ = jobs.explain(waiting);
}

std::string SetReasons::of(const protocol::SetInfo& set) {
  const auto example = examples_.find(set.id());
  if (example == examples_.end()) return "";
  const JobId id = protocol::first_job(example->second);
  const JobRecord& record = example->second.record();
  const auto why = explanations_.find(id);
  return as_reason_of(set, example->second,
                      why == explanations_.end() ? reason_and_remedy(id, record) : jobs_.reason(why->second));
}

std::string SetReasons::warning(const protocol::SetInfo& set) {
  const auto job = warned_of_.find(set.id());
  if (job == warned_of_.end()) return "";
  return as_warning_of(set, protocol::first_job(job->second), jobs_.warning(job->second.record()));
}

}  // namespace roost::cli

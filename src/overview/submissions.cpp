#include "overview/submissions.h"

#include <algorithm>
#include <set>

#include <fmt/core.h>

#include "ads/gangs.h"
#include "ads/values.h"
#include "cli/jobs.h"
#include "cli/requests.h"
#include "cli/wording.h"
#include "client/owners.h"
#include "overview/viewer.h"
#include "term/width.h"

namespace roost::overview {
namespace {

using namespace std::chrono_literals;

constexpr auto work_per_study = 50ms;
constexpr auto keeps_unused_for = 1min;
constexpr std::size_t sets_per_fetch = 100, most_bytes = std::size_t{64} << 20;
constexpr std::size_t widest_text = 300;

/// It changes with all that can change the job's description.
std::size_t version_of(const Submissions::Wanted& job) {
  std::string edits = std::to_string(job.set->submitted_at());
  for (const protocol::Attribute& edit : job.record->edits())
    edits.append(edit.name()).append("=").append(edit.expression());
  return std::hash<std::string>{}(edits);
}

std::string cut_short(std::string_view text) {
  // Some characters have no width.
  return term::cut_to_width(text.substr(0, 8 * widest_text), widest_text);
}

}  // namespace

Description Description::of(const classad::Ad& job) {
  const std::string node = ads::string_of(job, "DAGNodeName");
  Description found{.name = cut_short(node.empty() ? ads::string_of(job, "JobBatchName") : node),
                    .command = cut_short(cli::short_command_line(job))};
  for (const auto& [resource, each] : cli::requests_of(job)) {
    const double amount = std::clamp(each * ads::gang_of(job).size, 0.0, 1e18);
    if (resource == "cpus") found.requested.cpus = amount;
    if (resource == "memory")
      found.requested.memory = cli::base_amount("Memory", static_cast<std::int64_t>(amount));
    if (resource == "gpus") found.requested.gpus = amount;
  }
  if (const auto nodes = ads::integer_of(job, "DAG_NodesTotal")) {
    found.dag_nodes = static_cast<std::uint32_t>(*nodes);
    found.dag_nodes_done = static_cast<std::uint32_t>(ads::integer_of(job, "DAG_NodesDone").value_or(0));
  }
  return found;
}

void Submissions::study(std::span<const Wanted> jobs) {
  forget_unused();
  const Clock::time_point now = Clock::now();
  std::vector<Wanted> unknown;
  for (const Wanted& job : jobs) {
    const auto known = jobs_.find({job.set->id(), job.proc});
    if (known != jobs_.end()) known->second.used_at = now;
    if (known == jobs_.end() || known->second.version != version_of(job)) unknown.push_back(job);
  }

  const auto deadline = client::cpu_time() + work_per_study;
  for (auto job = unknown.begin(); job != unknown.end() && client::cpu_time() < deadline; ++job) {
    if (!has(*job->set)) {
      std::set<SetId> asked;
      protocol::GetSubmissions request;
      for (auto next = job; next != unknown.end() && asked.size() < sets_per_fetch; ++next) {
        if (!has(*next->set) && asked.insert(next->set->id()).second) request.add_ids(next->set->id());
      }
      fetch(request);
      if (!has(*job->set)) continue;  // The pool has just forgotten it.
    }
    jobs_[{job->set->id(), job->proc}] = {version_of(*job),
                                          Description::of(ads(*job->set)->ad(job->proc, *job->record)), now};
  }
}

const Description* Submissions::description(JobId id) const {
  const auto known = jobs_.find(id);
  return known == jobs_.end() ? nullptr : &known->second.description;
}

std::shared_ptr<const ads::JobAds> Submissions::ads(const protocol::SetInfo& set) {
  forget_unused();
  if (!has(set)) {
    protocol::GetSubmissions request;
    request.add_ids(set.id());
    fetch(request);
  }
  if (!has(set)) throw NoSuchJob{fmt::format("there is no job {}", set.id())};
  Set& known = sets_.at(set.id());
  known.used_at = Clock::now();
  if (!known.ads) known.ads = std::make_shared<ads::JobAds>(set, known.submission);
  return known.ads;
}

bool Submissions::has(const protocol::SetInfo& set) const {
  const auto known = sets_.find(set.id());
  return known != sets_.end() && known->second.submitted_at == set.submitted_at();
}

void Submissions::fetch(const protocol::GetSubmissions& request) {
  if (bytes_ > most_bytes) {
    sets_.clear();
    bytes_ = 0;
  }
  protocol::Request outer;
  *outer.mutable_get_submissions() = request;
  protocol::Reply reply = pool_.call(outer);
  for (protocol::StoredSet& stored : *reply.mutable_stored_sets()->mutable_sets()) {
    Set& set = sets_[stored.info().id()];
    bytes_ -= set.bytes;
    const std::size_t bytes = stored.submission().ByteSizeLong();
    set = {.submitted_at = stored.info().submitted_at(),
           .submission = std::make_shared<protocol::Submission>(std::move(*stored.mutable_submission())),
           .bytes = bytes,
           .used_at = Clock::now()};
    bytes_ += bytes;
  }
}

void Submissions::forget_unused() {
  if (Clock::now() < tidied_at_ + keeps_unused_for) return;
  const auto is_unused = [&](const auto& entry) { return entry.second.used_at < tidied_at_; };
  std::erase_if(jobs_, is_unused);
  std::erase_if(sets_, is_unused);
  bytes_ = 0;
  for (const auto& [id, set] : sets_) bytes_ += set.bytes;
  tidied_at_ = Clock::now();
}

protocol::SetInfo find_set(client::Pool& pool, SetId id) {
  protocol::ListSets request;
  request.add_ids(id);
  const protocol::Sets found = pool.list_sets(request);
  if (found.sets().empty()) throw NoSuchJob{fmt::format("there is no job {}", id)};
  return found.sets(0);
}

protocol::JobRecord find_record(client::Pool& pool, const protocol::SetInfo& set, std::uint32_t proc) {
  std::optional<protocol::JobRecord> found;
  if (proc < set.job_count()) {
    cli::for_each_record(pool, {set.id(), proc, proc + 1}, [&](JobId, const protocol::JobRecord& record) {
      found = record;
      return false;
    });
  }
  if (!found) throw NoSuchJob{fmt::format("there is no job {}", to_string({set.id(), proc}))};
  return std::move(*found);
}

}  // namespace roost::overview

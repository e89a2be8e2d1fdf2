#include "overview/snapshot.h"

#include <algorithm>
#include <set>
#include <tuple>

#include "cli/balance.h"
#include "cli/card_state.h"
#include "cli/node_table.h"
#include "cli/outlets.h"
#include "cli/wording.h"
#include "client/cards.h"
#include "client/standstill.h"
#include "protocol/phases.h"
#include "protocol/ranges.h"
#include "text/printable.h"

namespace roost::overview {
namespace {

using client::NodeStatus;
using protocol::Stretch;

/// Every machine has processes that are smaller than this, and nobody minds them.
constexpr double least_cpus_of_note = 0.1;
constexpr std::int64_t least_mib_of_note = 512;

Card card_of(const Scene& scene, const cli::CardState& state) {
  Card card{.label = state.label,
            .model = state.card.model(),
            .memory = state.card.memory_mib() * bytes_per_mib,
            .booked = state.booked(),
            .obstacle = std::string{state.obstacle()}};
  if (state.use != nullptr && !state.is_away) {
    card.used_memory = state.use->used_mib() * bytes_per_mib;
    if (state.use->has_load()) card.load = state.use->load();
  }
  for (const cli::CardState::Job& job : state.jobs) {
    if (job.job == nullptr) continue;
    card.tenants.push_back({scene.set(job.job->set()).owner(), protocol::first_job(*job.job), job.part,
                            job.seen == nullptr ? 0 : job.seen->memory_mib() * bytes_per_mib});
  }
  for (const auto& [process, seen] : state.outsiders)
    card.tenants.push_back({.user = process->user(), .used_memory = seen->memory_mib() * bytes_per_mib});
  return card;
}

std::vector<Outsider> outsiders_of(const NodeStatus& status) {
  std::vector<Outsider> outsiders;
  for (const protocol::Outsider& process : status.sighting().outsiders()) {
    if (process.cards().empty() && !process.is_past_grace() && process.cores() < least_cpus_of_note &&
        process.memory_mib() < least_mib_of_note)
      continue;
    Outsider& added = outsiders.emplace_back(Outsider{.pid = process.pid(),
                                                      .user = process.user(),
                                                      .program = process.program(),
                                                      .cpus = process.cores(),
                                                      .memory = process.memory_mib() * bytes_per_mib,
                                                      .since = unless_zero(process.since()),
                                                      .is_past_grace = process.is_past_grace()});
    for (const protocol::CardHold& hold : process.cards()) {
      added.gpu_memory += hold.memory_mib() * bytes_per_mib;
      added.cards.push_back(client::card_label(status.node(), hold.card()));
    }
  }
  std::ranges::stable_sort(outsiders, std::greater{}, [](const Outsider& process) {
    return std::tuple{process.is_past_grace, process.gpu_memory, process.cpus, process.memory};
  });
  return outsiders;
}

void add_balances(Node& node, const NodeStatus& status) {
  const cli::Balance cpus = cli::balance_of(status, "Cpus"), memory = cli::balance_of(status, "Memory"),
                     gpus = cli::balance_of(status, "GPUs");
  const auto amounts = [&](auto cli::Balance::* part) {
    return Amounts{static_cast<double>(cpus.*part),
                   cli::base_amount("Memory", static_cast<std::int64_t>(memory.*part)),
                   static_cast<double>(gpus.*part)};
  };
  node.total = amounts(&cli::Balance::total);
  node.booked = amounts(&cli::Balance::booked);
  node.outside = amounts(&cli::Balance::outside);
  node.free = amounts(&cli::Balance::free);
}

void add_runs(Node& node, const Scene& scene, const NodeStatus& status) {
  std::map<std::string_view, Node::Share> shares;
  std::set<JobId> jobs;
  for (const Stretch& job : status.runs()) {
    const std::string& owner = scene.set(job.set()).owner();
    Node::Share& share = shares.try_emplace(owner, Node::Share{owner}).first->second;
    share.booked += booked_by(job.record().run());
    if (jobs.insert(protocol::first_job(job)).second) ++share.jobs;
    add(node.used, use_of(job.record().run(), status));
  }
  node.shares.reserve(shares.size());
  for (auto& [owner, share] : shares) node.shares.push_back(std::move(share));
  node.jobs = static_cast<std::uint32_t>(jobs.size()) + status.slotless_runs();
}

Node node_of(const Scene& scene, const NodeStatus& status) {
  Node node{.name = status.node().name(),
            .state = std::string{client::name_of(client::state_of(status))},
            .takes_jobs = client::takes_jobs(status),
            .is_in_contact = client::is_in_contact(status),
            .hindrance = cli::hindrances_of(status, scene.now())};
  if (status.node().has_tenancy()) node.tenancy = status.node().tenancy();
  add_balances(node, status);
  add_runs(node, scene, status);
  for (const cli::CardState& state : cli::cards_of(status)) node.cards.push_back(card_of(scene, state));
  if (!node.is_in_contact) return node;
  node.outside_cpus = status.sighting().outside_cores();
  node.outside_memory = status.sighting().outside_memory_mib() * bytes_per_mib;
  node.load_average = client::load_of(status);
  node.outsiders = outsiders_of(status);
  return node;
}

/// Each node lists a gang with its own rank for the run.
protocol::JobRecord reunite(std::vector<const Stretch*> ranks) {
  std::ranges::sort(ranks, {}, [](const Stretch* job) { return job->record().run().rank(); });
  protocol::JobRecord gang = ranks.front()->record();
  for (const Stretch* mate : std::span{ranks}.subspan(1)) *gang.add_mates() = mate->record().run();
  return gang;
}

std::vector<Job> running_jobs(const Scene& scene, Submissions& submissions) {
  std::map<JobId, std::vector<const Stretch*>> listed;
  for (const NodeStatus& status : scene.pool().nodes()) {
    for (const Stretch& job : status.runs()) listed[protocol::first_job(job)].push_back(&job);
  }
  for (const Stretch& job : scene.glance().slotless()) listed[protocol::first_job(job)].push_back(&job);

  std::vector<Submissions::Wanted> wanted;
  for (const auto& [id, ranks] : listed) {
    const protocol::SetInfo& set = scene.set(id.set);
    if (id.proc > 0 || set.parent() != 0) wanted.push_back({&set, id.proc, &ranks.front()->record()});
  }
  submissions.study(wanted);

  std::vector<Job> jobs;
  jobs.reserve(listed.size());
  for (const auto& [id, ranks] : listed) {
    const auto row = [&, job = id](const protocol::JobRecord& record) {
      return job_row(scene, job, record, submissions.description(job));
    };
    jobs.push_back(ranks.size() == 1 ? row(ranks.front()->record()) : row(reunite(ranks)));
  }
  return jobs;
}

void add_users(Snapshot& snapshot, const protocol::Glance& glance) {
  snapshot.users.reserve(glance.users().size());
  for (const protocol::Tally& user : glance.users()) {
    snapshot.users.push_back({user.owner(), user.counts()});
    snapshot.sets += user.sets();
  }
  for (const Job& job : snapshot.running) {
    const auto user = std::ranges::lower_bound(snapshot.users, job.owner, {}, &User::name);
    if (user == snapshot.users.end() || user->name != job.owner) continue;
    user->booked += job.requested;
    add(user->used, job.used);
  }
}

}  // namespace

Snapshot snapshot_of(const Scene& scene, Submissions& submissions) {
  const protocol::PoolInfo& pool = scene.pool();
  Snapshot snapshot{.at = scene.now(),
                    .host = pool.host(),
                    .version = pool.version(),
                    .user = pool.user(),
                    .is_shared = pool.is_shared(),
                    .is_cluster = client::is_cluster(pool),
                    .standstills = client::standstills(pool),
                    .counts = pool.counts(),
                    .overflow = pool.overflow(),
                    .running = running_jobs(scene, submissions)};
  for (const NodeStatus* status : cli::nodes_named(pool)) {
    const Node& node = snapshot.nodes.emplace_back(node_of(scene, *status));
    snapshot.total += node.total;
    snapshot.booked += node.booked;
    snapshot.outside += node.outside;
    snapshot.free += node.free;
    add(snapshot.used, node.used);
  }
  for (const cli::OutletState& state : cli::outlets_in(pool.overflow())) {
    if (state.outlet->has_paused_itself() && !state.is_removed())
      snapshot.standstills.push_back(text::printable(cli::trouble_of(state, snapshot.at, pool.is_shared())));
  }
  add_users(snapshot, scene.glance());
  return snapshot;
}

}  // namespace roost::overview

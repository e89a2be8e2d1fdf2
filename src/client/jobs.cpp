#include "client/jobs.h"

#include <algorithm>
#include <map>
#include <set>

#include "ads/overflow.h"
#include "client/cards.h"
#include "client/owners.h"
#include "protocol/ranges.h"

namespace roost::client {
namespace {

using Visit = std::function<bool(const protocol::JobPage&)>;

void keep_owners(Pool& pool, const std::vector<std::string>& owners, protocol::JobPage& page) {
  std::set<SetId> ids;
  for (const protocol::Stretch& jobs : page.stretches()) ids.insert(jobs.set());
  for (const auto& [id, owner] : owners_of(pool, ids)) {
    if (std::ranges::count(owners, owner) > 0) ids.erase(id);
  }
  auto& all = *page.mutable_stretches();
  const auto is_unwanted = [&](const protocol::Stretch& jobs) { return ids.contains(jobs.set()); };
  all.erase(std::remove_if(all.begin(), all.end(), is_unwanted), all.end());
}

void for_each_page(Pool& pool, Listing listing, const Scope& scope, const Visit& visit) {
  protocol::Request request;
  protocol::ListJobs& list = *request.mutable_list_jobs();
  *list.mutable_selection() = scope.selection;
  // A history may hold too many of one user's sets to name them all, so its pages are sifted.
  const bool names_sets =
      !scope.owners.empty() && listing == Listing::queue && scope.selection.ranges().empty();
  if (names_sets) {
    *list.mutable_selection() = queued_jobs_of(pool, scope.owners);
    if (list.selection().ranges().empty()) return;
  }
  list.set_finished(listing != Listing::queue);
  list.set_oldest_first(listing == Listing::history_oldest_first);
  while (true) {
    protocol::Reply reply = pool.call(request);
    if (!scope.owners.empty() && !names_sets) keep_owners(pool, scope.owners, *reply.mutable_jobs());
    if (!visit(reply.jobs()) || !reply.jobs().has_cursor()) return;
    list.set_cursor(reply.jobs().cursor());
  }
}

/// The sets that one page's jobs belong to. They are fetched a few at a time, as a listing may stop early.
class PageSets {
 public:
  struct Set {
    protocol::SetInfo info;
    std::shared_ptr<const protocol::Submission> submission;
    std::optional<ads::JobAds> ads;
  };

  explicit PageSets(Pool& pool) : pool_{pool} {}

  void turn_to(const protocol::JobPage& page) {
    std::set<SetId> needed;
    for (const protocol::Stretch& jobs : page.stretches()) needed.insert(jobs.set());
    std::erase_if(sets_, [&](const auto& entry) { return !needed.contains(entry.first); });
  }

  /// Null if the pool has forgotten it since the page was made.
  const Set* of(const protocol::JobPage& page, int index) {
    const SetId id = page.stretches(index).set();
    if (!sets_.contains(id)) fetch_from(page, index);
    if (!sets_.contains(id)) return nullptr;
    Set& set = sets_.at(id);
    if (!set.ads) set.ads.emplace(set.info, set.submission);
    return &set;
  }

  /// Thousands of sets' ads would crowd the processor's caches.
  void done_with(const protocol::Stretch& jobs) {
    if (jobs.count() == sets_.at(jobs.set()).info.job_count()) sets_.erase(jobs.set());
  }

 private:
  static constexpr int sets_per_call = 200;

  void fetch_from(const protocol::JobPage& page, int index) {
    protocol::Request request;
    auto& ids = *request.mutable_get_submissions()->mutable_ids();
    std::set<SetId> asked;
    for (; index < page.stretches_size() && ids.size() < sets_per_call; ++index) {
      const SetId id = page.stretches(index).set();
      if (!sets_.contains(id) && asked.insert(id).second) ids.Add(id);
    }
    protocol::Reply reply = pool_.call(request);
    for (protocol::StoredSet& stored : *reply.mutable_stored_sets()->mutable_sets()) {
      Set& set = sets_[stored.info().id()];
      set.info = stored.info();
      set.submission = std::make_shared<protocol::Submission>(std::move(*stored.mutable_submission()));
    }
  }

  Pool& pool_;
  std::map<SetId, Set> sets_;
};

}  // namespace

protocol::Selection select(std::span<const JobPattern> patterns) {
  protocol::Selection selection;
  for (const JobPattern& pattern : patterns) {
    protocol::JobRange& range = *selection.add_ranges();
    range.set_set(pattern.set);
    range.set_first(pattern.proc.value_or(0));
    range.set_count(pattern.proc ? 1 : 0);
  }
  return selection;
}

std::vector<protocol::Node> nodes_of(const protocol::PoolInfo& pool) {
  std::vector<protocol::Node> nodes;
  for (const protocol::PoolInfo::NodeStatus& status : pool.nodes()) nodes.push_back(status.node());
  for (const protocol::Outlet& outlet : pool.overflow().outlets()) {
    if (outlet.state() != protocol::Outlet::REMOVED)
      nodes.push_back(ads::prospect_of(outlet, node_named(pool, pool.host()).arch()));
  }
  return nodes;
}

void add_job(protocol::Selection& selection, JobId id) {
  if (!selection.ranges().empty()) {
    protocol::JobRange& last = *selection.mutable_ranges()->rbegin();
    if (last.set() == id.set && last.count() != 0 && last.first() + last.count() == id.proc) {
      return last.set_count(last.count() + 1);
    }
  }
  protocol::JobRange& range = *selection.add_ranges();
  range.set_set(id.set);
  range.set_first(id.proc);
  range.set_count(1);
}

const classad::Ad& Job::ad() const {
  if (!ad_) ad_ = ads_.ad(proc_, record_);
  return *ad_;
}

void for_each_stretch_with_ads(Pool& pool, Listing listing, const Scope& scope, const StretchVisitor& visit) {
  PageSets sets{pool};
  for_each_page(pool, listing, scope, [&](const protocol::JobPage& page) {
    sets.turn_to(page);
    for (int index = 0; index < page.stretches_size(); ++index) {
      const PageSets::Set* set = sets.of(page, index);
      if (set == nullptr) continue;
      if (!visit(page.stretches(index), set->info, *set->ads)) return false;
      sets.done_with(page.stretches(index));
    }
    return true;
  });
}

void for_each_job(Pool& pool, Listing listing, const Scope& scope,
                  const std::function<bool(const Job&)>& visit) {
  const bool backwards = listing == Listing::history_newest_first;
  for_each_stretch_with_ads(pool, listing, scope, [&](const auto& jobs, const auto& set, const auto& ads) {
    for (std::uint32_t step = 0; step < jobs.count(); ++step) {
      const std::uint32_t proc = backwards ? protocol::end_of(jobs) - 1 - step : jobs.first() + step;
      if (!visit(Job{set, ads, proc, jobs.record()})) return false;
    }
    return true;
  });
}

void for_each_stretch(Pool& pool, Listing listing, const Scope& scope,
                      const std::function<bool(const protocol::Stretch&)>& visit) {
  for_each_page(pool, listing, scope,
                [&](const protocol::JobPage& page) { return std::ranges::all_of(page.stretches(), visit); });
}

}  // namespace roost::client

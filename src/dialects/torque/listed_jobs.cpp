#include "dialects/torque/listed_jobs.h"

#include <algorithm>
#include <map>
#include <set>

#include <fmt/core.h>

#include "ads/values.h"
#include "client/nodes.h"
#include "dialects/torque/flags.h"
#include "protocol/phases.h"
#include "text/strings.h"

namespace roost::torque {
namespace {

using posix::Sifted;

/// An array's summary has the first of these that any of its tasks has.
constexpr std::string_view states_by_weight = "RSEQWHC";

char state_of(const posix::Row& row, std::int64_t now_ms) {
  switch (row.record.phase()) {
    case protocol::WAITING:
      if (row.waits_for_others) return 'H';
      return ads::integer_of(row.ad, "DeferralTime").value_or(0) > now_ms / 1000 ? 'W' : 'Q';
    case protocol::RUNNING:
      return row.record.run().state().stage() == launch::RunState::STAGING_OUT ? 'E' : 'R';
    case protocol::SUSPENDED: return 'S';
    case protocol::HELD: return 'H';
    case protocol::CANCELLING: return 'E';
    default: return 'C';
  }
}

bool matches(const UserPattern& user, const protocol::SetInfo& set) {
  if (user.name != set.owner()) return false;
  const std::string host = text::lower(set.host());
  return user.host.starts_with('*') ? host.ends_with(std::string_view{user.host}.substr(1))
                                    : host == user.host;
}

bool is_wanted(const ListedJob& job, const JobQuery& query) {
  const auto owns_it = [&](const UserPattern& user) { return matches(user, job.row.set); };
  return (query.states.empty() || query.states.find(job.state) != std::string::npos) &&
         (query.queue.empty() || job.server.is_same_queue(query.queue, job.queue())) &&
         (query.users.empty() || std::ranges::any_of(query.users, owns_it));
}

/// Why jobs wait, asked for all at once. The first job of a stretch speaks for the rest.
class Explanations {
 public:
  Explanations() = default;

  Explanations(client::Pool& pool, const client::Scope& scope) {
    protocol::Selection waiting;
    client::for_each_stretch(pool, client::Listing::queue, scope, [&](const protocol::Stretch& jobs) {
      if (jobs.record().phase() != protocol::WAITING) return true;
      client::add_job(waiting, {jobs.set(), jobs.first()});
      return waiting.ranges_size() < most_explained;
    });
    if (waiting.ranges().empty()) return;
    protocol::Explanations reply = pool.explain(waiting, false);
    for (protocol::Explanation& why : *reply.mutable_jobs()) found_[{why.set(), why.proc()}].Swap(&why);
  }

  const protocol::Explanation* of(const posix::Row& row) const {
    const auto next = found_.upper_bound({row.set.id(), row.first});
    if (row.record.phase() != protocol::WAITING || next == found_.begin()) return nullptr;
    const auto& [id, why] = *std::prev(next);
    return id.set == row.set.id() ? &why : nullptr;
  }

 private:
  /// Each takes some of the scheduler's time.
  static constexpr int most_explained = 5000;

  std::map<JobId, protocol::Explanation> found_;
};

/// Picks from the history, newest first, what has finished since `cutoff_ms`.
class Recent {
 public:
  explicit Recent(std::int64_t cutoff_ms) : cutoff_ms_{cutoff_ms} {}

  Sifted sift(const protocol::Stretch& jobs, const protocol::SetInfo& set) {
    if (jobs.record().phase_since() > cutoff_ms_) return Sifted::take;
    // A job that leave_in_queue has kept enters the history late, so an old one need not be the end.
    const bool is_the_end = set.finished_at() != 0 && set.finished_at() <= cutoff_ms_;
    return is_the_end || ++old_ones_ > most_old_ones ? Sifted::stop : Sifted::skip;
  }

 private:
  static constexpr int most_old_ones = 10'000;

  std::int64_t cutoff_ms_;
  int old_ones_ = 0;
};

}  // namespace

Server::Server(client::Pool& of) : pool{of}, info{of.describe()}, now_ms{to_millis(client::time_in(info))} {}

std::chrono::seconds Server::keep_completed() const {
  const protocol::Policy& policy = info.policy();
  return std::chrono::seconds{policy.has_keep_completed_ms() ? policy.keep_completed_ms() / 1000 : 300};
}

std::string Server::default_queue() const {
  return info.policy().default_queue().empty() ? "batch" : info.policy().default_queue();
}

const protocol::Queue* Server::find_queue(std::string_view queue) const {
  const auto& queues = info.policy().queues();
  const auto found = std::ranges::find_if(
      queues, [&](const protocol::Queue& each) { return text::equal_ignoring_case(each.name(), queue); });
  return found == queues.end() ? nullptr : &*found;
}

bool Server::has_queue(std::string_view queue) const {
  return is_same_queue(queue, default_queue()) || find_queue(queue) != nullptr;
}

bool Server::means_no_queue(std::string_view queue) const {
  return !info.policy().queues().empty() && has_queue(queue) && find_queue(queue) == nullptr;
}

bool Server::is_same_queue(std::string_view a, std::string_view b) const {
  return info.policy().queues().empty() || text::equal_ignoring_case(a, b);
}

bool ListedJob::shows_run() const {
  return !is_summary() && row.record.has_run() && std::string_view{"RSEC"}.find(state) != std::string::npos;
}

std::string ListedJob::name() const {
  return id.task ? fmt::format("{}-{}", row.name(), *id.task) : row.name();
}

std::string ListedJob::queue() const {
  std::string queue = row.queue(server.info.policy());
  return queue.empty() ? server.default_queue() : queue;
}

std::vector<UserPattern> parse_users(std::string_view list) {
  std::vector<UserPattern> users;
  for (const std::string_view user : text::split(list)) {
    const std::size_t at = user.find('@');
    if (at == 0) throw UsageError{fmt::format("-u {} names no user", user)};
    users.push_back({std::string{user.substr(0, at)},
                     at == std::string_view::npos ? "*" : text::lower(user.substr(at + 1))});
  }
  if (users.empty()) throw UsageError{"-u names no user"};
  return users;
}

void for_each_listed_row(const Server& server, const JobQuery& query,
                         const std::function<void(const ListedJob&)>& visit) {
  posix::RowQuery rows{.scope = query.selection, .attributes = query.attributes, .first_task = first_task};
  rows.attributes.emplace_back("DeferralTime");
  for (const UserPattern& user : query.users) rows.scope.owners.push_back(user.name);
  const Explanations explanations =
      query.explains_waits ? Explanations{server.pool, rows.scope} : Explanations{};

  std::set<SetId> visited;
  const auto visit_row = [&](const posix::Row& row) {
    Id id{row.set.id(), row.tasks != nullptr, std::nullopt};
    if (id.is_array && query.lists_tasks) id.task = row.tasks->task_of(row.first);
    const ListedJob job{server, row, id, state_of(row, server.now_ms), explanations.of(row)};
    if (!is_wanted(job, query)) return true;
    if (!id.task) visited.insert(id.set);
    visit(job);
    return true;
  };
  // The queue comes first, so that a job which finishes meanwhile is not missed.
  posix::for_each_row(server.pool, rows, visit_row);
  if (!query.states.empty() && query.states.find('C') == std::string::npos) return;

  Recent recent{server.now_ms - Duration{server.keep_completed()}.count()};
  rows.listing = client::Listing::history_newest_first;
  rows.sift = [&](const protocol::Stretch& jobs, const protocol::SetInfo& set) {
    const Sifted sifted = recent.sift(jobs, set);
    return sifted == Sifted::take && visited.contains(set.id()) ? Sifted::skip : sifted;
  };
  posix::for_each_row(server.pool, rows, visit_row);
}

std::vector<std::string> describe_jobs(const Server& server, const JobQuery& query,
                                       const std::function<std::string(const ListedJob&)>& describe) {
  struct Entry {
    std::size_t weight;
    std::string text;
  };
  std::map<JobId, Entry> entries;
  for_each_listed_row(server, query, [&](ListedJob job) {
    const std::size_t weight = states_by_weight.find(job.state);
    const std::uint32_t first = job.id.task ? job.row.first : 0, count = job.id.task ? job.row.count : 1;
    for (std::uint32_t proc = first; proc < first + count; ++proc) {
      const JobId key{job.id.set, proc};
      const auto earlier = entries.lower_bound(key);
      if (earlier != entries.end() && earlier->first == key && earlier->second.weight <= weight) continue;
      if (job.id.task) job.id.task = job.row.tasks->task_of(proc);
      if (std::string text = describe(job); !text.empty())
        entries.insert_or_assign(earlier, key, Entry{weight, std::move(text)});
    }
  });
  std::vector<std::string> texts;
  texts.reserve(entries.size());
  for (auto& [id, entry] : entries) texts.push_back(std::move(entry.text));
  return texts;
}

}  // namespace roost::torque

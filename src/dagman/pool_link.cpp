#include "dagman/pool_link.h"

#include <algorithm>
#include <map>
#include <thread>
#include <tuple>

#include "ads/values.h"
#include "client/jobs.h"
#include "os/socket.h"
#include "protocol/pages.h"

namespace roost::dagman {
namespace {

using namespace std::chrono_literals;
using client::Listing;
using client::Pool;

constexpr auto first_pause = 20ms, longest_pause = 2000ms;

void add_set(protocol::Selection& selection, SetId set) { selection.add_ranges()->set_set(set); }

protocol::Selection only(SetId set) {
  protocol::Selection selection;
  add_set(selection, set);
  return selection;
}

/// Sets are numbered in order, so those after the last that we know are few, unless the driver was long away.
std::map<SetId, protocol::SetInfo> children_after(Pool& pool, SetId last_known, SetId parent) {
  std::map<SetId, protocol::SetInfo> children;
  const SetId end = pool.describe().next_set();
  for (SetId id = last_known + 1; id < end;) {
    protocol::ListSets page;
    while (id < end && page.ids_size() < protocol::sets_per_page) page.add_ids(id++);
    const protocol::Sets found = pool.list_sets(page);
    for (const protocol::SetInfo& set : found.sets()) {
      if (set.parent() == parent) children.emplace(set.id(), set);
    }
  }
  return children;
}

}  // namespace

PoolLink::PoolLink(SetId driver, Complain complain) : driver_{driver}, complain_{std::move(complain)} {}

/// A call would have the keeper start the daemon again, even as `roost stop` is ending them both.
void PoolLink::await_return() {
  complain_("The pool has been stopped. Waiting for it to start again...");
  pool_.reset();
  for (auto pause = first_pause; !os::connect_to(home_.daemon_socket());
       pause = std::min(pause * 2, longest_pause))
    std::this_thread::sleep_for(pause);
}

std::optional<std::string> PoolLink::attempt(const std::function<void(Pool&)>& work) {
  try {
    if (!pool_) pool_.emplace(home_).outlast_outages();
    work(*pool_);
    return std::nullopt;
  } catch (const client::PoolStopped& stopped) {
    await_return();
    return stopped.what();
  } catch (const std::runtime_error& error) {
    pool_.reset();
    return error.what();
  }
}

void PoolLink::insist(const std::function<void(Pool&)>& work) {
  std::string last_trouble;
  for (auto pause = first_pause; const auto trouble = attempt(work);
       pause = std::min(pause * 2, longest_pause)) {
    if (std::exchange(last_trouble, *trouble) != *trouble) complain_("Trying again, since " + *trouble);
    std::this_thread::sleep_for(pause);
  }
}

std::optional<QueuedJob> PoolLink::find_job(SetId set) {
  std::optional<QueuedJob> found;
  insist([&](Pool& pool) {
    client::for_each_job(pool, Listing::queue, only(set), [&](const client::Job& job) {
      found = {job.set(), job.record(), job.ad()};
      return false;
    });
  });
  return found;
}

std::optional<protocol::SetInfo> PoolLink::find_set(SetId set) {
  protocol::ListSets request;
  request.add_ids(set);
  protocol::Sets found;
  insist([&](Pool& pool) { found = pool.list_sets(request); });
  return found.sets().empty() ? std::nullopt : std::optional{found.sets(0)};
}

SetId PoolLink::last_set() {
  SetId next = 0;
  insist([&](Pool& pool) { next = pool.describe().next_set(); });
  return next - 1;
}

std::vector<NodeSet> PoolLink::sets_after(SetId last_known, SetId driver) {
  std::vector<NodeSet> sets;
  insist([&](Pool& pool) {
    sets.clear();
    for (const auto& [id, info] : children_after(pool, last_known, driver)) {
      protocol::Request request;
      request.mutable_get_submissions()->add_ids(id);
      const protocol::Reply reply = pool.call(request);
      for (const protocol::StoredSet& stored : reply.stored_sets().sets()) {
        const ads::JobAds ads{info, std::make_shared<protocol::Submission>(stored.submission())};
        const classad::Ad job = ads.ad(0, {});
        sets.push_back({info, ads::string_of(job, "DAGNodeName"),
                        static_cast<std::uint32_t>(ads::integer_of(job, "DAGManNodeRetry").value_or(0))});
      }
    }
  });
  return sets;
}

void PoolLink::remove(const std::vector<SetId>& sets, const std::string& reason) {
  if (sets.empty()) return;
  protocol::Act act;
  act.set_verb(protocol::Act::CANCEL);
  act.set_reason(reason);
  for (const SetId set : sets) add_set(*act.mutable_selection(), set);
  // Not those that leave_in_queue keeps.
  for (const auto phase : {protocol::WAITING, protocol::RUNNING, protocol::SUSPENDED, protocol::HELD})
    act.add_only_phases(phase);
  insist([&](Pool& pool) { pool.act(act); });
}

bool PoolLink::edit(const std::vector<std::pair<std::string, std::int64_t>>& attributes) {
  protocol::Act act;
  act.set_verb(protocol::Act::EDIT);
  *act.mutable_selection() = only(driver_);
  for (const auto& [name, value] : attributes) {
    protocol::Attribute& attribute = *act.add_edits();
    attribute.set_name(name);
    attribute.set_expression(std::to_string(value));
  }
  return !attempt([&](Pool& pool) { pool.act(act); });
}

void PoolLink::ask_for_news() {
  protocol::Request request;
  request.mutable_follow()->set_set(driver_);
  // If the daemon has gone, the socket is readable, and may hold word of why.
  std::ignore = os::send_frame(news_socket_.fd(), request.SerializeAsString());
}

int PoolLink::news_socket() {
  while (!news_socket_) {
    insist([](Pool& pool) { pool.describe(); });
    news_reader_ = {};
    news_socket_ = os::connect_to(home_.daemon_socket());
    if (news_socket_) ask_for_news();
  }
  return news_socket_.fd();
}

std::vector<protocol::Stretch> PoolLink::take_news(const Census& census) {
  while (true) {
    protocol::Reply reply;
    if (const auto frame = news_reader_.receive(news_socket())) reply.ParseFromString(*frame);
    if (reply.has_jobs()) {
      ask_for_news();
      auto& news = *reply.mutable_jobs()->mutable_stretches();
      if (news.empty()) return list_jobs(census);
      return {std::make_move_iterator(news.begin()), std::make_move_iterator(news.end())};
    }
    news_socket_.close();
    if (reply.has_stopping()) await_return();
    if (reply.has_error()) complain_("Trying again, since " + reply.error());
    std::this_thread::sleep_for(reply.has_error() ? longest_pause : first_pause);
  }
}

std::vector<protocol::Stretch> PoolLink::list_jobs(const Census& census) {
  std::vector<protocol::Stretch> jobs;
  std::map<SetId, std::size_t> listed;
  const auto keep = [&](const protocol::Stretch& some) {
    listed[some.set()] += jobs.emplace_back(some).count();
    return true;
  };
  protocol::Selection all;
  for (const auto& [set, node] : census.sets()) add_set(all, set);
  insist([&](Pool& pool) {
    jobs.clear();
    listed.clear();
    if (!all.ranges().empty()) client::for_each_stretch(pool, Listing::queue, all, keep);
    for (const auto& [set, node] : census.sets()) {
      if (listed[set] < node.phases.size())
        client::for_each_stretch(pool, Listing::history_oldest_first, only(set), keep);
      if (listed[set] > 0) continue;
      protocol::Stretch& forgotten = jobs.emplace_back();  // The history has a bound.
      forgotten.set_set(set);
      forgotten.set_count(static_cast<std::uint32_t>(node.phases.size()));
      forgotten.mutable_record()->set_phase(protocol::CANCELLED);
    }
    // It is listed last and told first, so that jobs which were removed with it are not taken for failures.
    client::for_each_stretch(pool, Listing::queue, only(driver_), [&](const protocol::Stretch& driver) {
      jobs.insert(jobs.begin(), driver);
      return true;
    });
  });
  return jobs;
}

}  // namespace roost::dagman

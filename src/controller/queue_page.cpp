#include "controller/queue_page.h"

#include <algorithm>
#include <cstring>
#include <ranges>
#include <vector>

#include "controller/privacy.h"
#include "protocol/pages.h"
#include "protocol/phases.h"
#include "text/strings.h"

namespace roost::controller {
namespace {

using protocol::ListQueue;
using protocol::SetInfo;
using protocol::Stretch;
using Found = std::vector<const SetInfo*>;

constexpr std::size_t longest_example_edits = 8192;
constexpr std::uint64_t steps_to_search_a_set = 4;

class Filter {
 public:
  explicit Filter(const ListQueue& request) : request_{request}, text_{text::lower(request.text())} {}

  bool admits(const SetInfo& set) {
    ++steps_;
    return set.finished_at() == 0 && (request_.owner().empty() || set.owner() == request_.owner()) &&
           has_state(set.counts()) && (text_.empty() || has_text(set));
  }
  std::uint64_t steps() const { return steps_; }

 private:
  bool has_state(const protocol::Counts& counts) const {
    switch (request_.state()) {
      case ListQueue::KEPT_BACK: return protocol::kept_back(counts) > 0;
      case ListQueue::WAITING: return counts.waiting() > 0;
      case ListQueue::HELD: return counts.held() > 0;
      case ListQueue::RUNNING: return counts.running() > 0;
      default: return true;
    }
  }

  bool has_text(const SetInfo& set) {
    steps_ += steps_to_search_a_set;
    words_ = std::to_string(set.id());
    if (set.job_count() == 1) words_ += ".0";
    for (const std::string* part : {&set.owner(), &set.name(), &set.command()})
      words_.append(1, '\0').append(*part);
    for (char& c : words_) c = text::lower(c);
    return ::memmem(words_.data(), words_.size(), text_.data(), text_.size()) != nullptr;
  }

  const ListQueue& request_;
  std::string text_, words_;
  std::uint64_t steps_ = 0;
};

/// If the tallies say how many sets match, the search can end with the page.
std::optional<std::uint32_t> tallied_total(const Queue& queue, const ListQueue& request) {
  const bool takes_all = request.state() == ListQueue::ANY;
  if (request.order() != ListQueue::BY_ID || !request.text().empty() || request.parent() != 0 ||
      request.only() != 0 || !(takes_all || request.state() == ListQueue::KEPT_BACK))
    return std::nullopt;
  std::uint32_t total = 0;
  for (const protocol::Tally& user : queue.tallies()) {
    if (request.owner().empty() || user.owner() == request.owner())
      total += takes_all ? user.sets() : user.sets_kept_back();
  }
  return total;
}

Found find_sets(const Queue& queue, const ListQueue& request, Filter& filter, std::uint64_t enough) {
  Found found;
  const auto consider = [&](const SetInfo* set) {
    if (set != nullptr && filter.admits(*set)) found.push_back(set);
  };
  const auto search = [&](const auto& sets) {
    for (const auto& [id, set] : sets) {
      if (found.size() >= enough) break;
      consider(&set.info);
    }
  };
  if (request.only() != 0) {
    consider(queue.find_set(request.only()));
  } else if (request.parent() != 0) {
    for (const SetId child : queue.children_of(request.parent())) consider(queue.find_set(child));
  } else if (request.is_descending()) {
    search(std::views::reverse(queue.sets()));
  } else {
    search(queue.sets());
  }
  return found;
}

std::strong_ordering compare(const SetInfo& a, const SetInfo& b, ListQueue::Order order) {
  const auto title = [](const SetInfo& set) -> const std::string& {
    return set.name().empty() ? set.command() : set.name();
  };
  switch (order) {
    case ListQueue::BY_OWNER: return a.owner() <=> b.owner();
    case ListQueue::BY_NAME: return title(a) <=> title(b);
    case ListQueue::BY_WAITING: return a.counts().waiting() <=> b.counts().waiting();
    case ListQueue::BY_RUNNING: return a.counts().running() <=> b.counts().running();
    default: return a.id() <=> b.id();
  }
}

/// Sorts no more than the page needs.
std::span<const SetInfo* const> cut_page(Found& found, const ListQueue& request, std::uint64_t end) {
  const auto precedes = [&](const SetInfo* a, const SetInfo* b) {
    const std::strong_ordering order = compare(*a, *b, request.order());
    return order == 0 ? a->id() < b->id() : (order < 0) != request.is_descending();
  };
  const auto first = found.begin() + std::min<std::int64_t>(request.offset(), std::ssize(found));
  const auto last = found.begin() + std::min(static_cast<std::int64_t>(end), std::ssize(found));
  std::nth_element(found.begin(), first, found.end(), precedes);
  std::partial_sort(first, last, found.end(), precedes);
  return {first, last};
}

Stretch example_of(const Queue& queue, const SetInfo& set, std::uint64_t& steps) {
  const protocol::Phase wanted = set.counts().held() > 0 ? protocol::HELD : protocol::WAITING;
  const Stretch* found = nullptr;
  queue.for_each({set.id(), 0}, [&](const Stretch& jobs) {
    ++steps;
    found = &jobs;
    return jobs.record().phase() != wanted && protocol::kept_back(set.counts()) > 0;
  });
  Stretch example = *found;
  protocol::JobRecord& record = *example.mutable_record();
  record.clear_mates();
  if (record.has_run()) record.mutable_run()->clear_edits_at_start();
  if (bytes_of(record.edits()) > longest_example_edits) record.clear_edits();
  return example;
}

}  // namespace

protocol::QueuePage page_of(const Queue& queue, const Asker& asker, const ListQueue& request) {
  const std::uint64_t end =
      std::uint64_t{request.offset()} + std::min(request.limit(), protocol::rows_per_view);
  const std::optional<std::uint32_t> total = tallied_total(queue, request);
  Filter filter{request};
  Found found =
      find_sets(queue, request, filter, total ? std::min<std::uint64_t>(end, *total) : queue.sets().size());
  std::uint64_t steps = filter.steps() + (total ? 0 : found.size());

  protocol::QueuePage page;
  page.set_total(total.value_or(found.size()));
  for (const SetInfo* set : cut_page(found, request, end)) {
    protocol::QueuePage::Set& row = *page.add_sets();
    *row.mutable_info() = *set;
    *row.mutable_example() = example_of(queue, *set, steps);
    if (!asker.speaks_for(set->owner())) hide_environment(*row.mutable_example()->mutable_record());
  }
  page.set_steps(steps);
  return page;
}

bool asks_for_children(const protocol::ListSets& request) {
  return request.parent() != 0 && request.ids().empty() && !request.finished();
}

protocol::Sets children_in(const Queue& queue, const protocol::ListSets& request) {
  protocol::Sets children;
  for (const SetId id : queue.children_of(request.parent())) {
    const SetInfo& set = *queue.find_set(id);
    if (set.finished_at() == 0 && (request.owner().empty() || set.owner() == request.owner()))
      *children.add_sets() = set;
  }
  return children;
}

}  // namespace roost::controller

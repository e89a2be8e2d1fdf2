#include "top/listing.h"

#include <algorithm>
#include <compare>
#include <tuple>

#include "text/strings.h"
#include "top/line.h"

namespace roost::top {
namespace {

using overview::Job;
using overview::SetQuery;

bool contains(std::string_view text, std::string_view part) {
  const auto fold = [](char c) { return text::lower(c); };
  return part.empty() || !std::ranges::search(text, part, {}, fold, fold).empty();
}

bool is_chosen(const Job& job, const Choice& choice) {
  const auto has_text = [&](std::string_view field) { return contains(field, choice.text); };
  return (choice.user.empty() || job.owner == choice.user) &&
         (has_text(job.name) || has_text(job.owner) || has_text(job.command) || has_text(to_string(job.id)) ||
          std::ranges::any_of(job.nodes, has_text));
}

/// By what is used, and then by what is requested.
std::partial_ordering compare(const Job& a, const Job& b, Order order) {
  const auto by = [&](const auto& key) -> std::partial_ordering { return key(a) <=> key(b); };
  switch (order) {
    case Order::id: return a.id <=> b.id;
    case Order::user: return a.owner <=> b.owner;
    case Order::name: return text::compare_ignoring_case(title_of(a), title_of(b)) <=> 0;
    case Order::node: return a.nodes <=> b.nodes;
    case Order::time: return a.run_time <=> b.run_time;
    case Order::cores: return by([](const Job& job) { return std::pair{job.used.cpus, job.requested.cpus}; });
    case Order::memory:
      return by([](const Job& job) { return std::pair{job.used.memory, job.requested.memory}; });
    case Order::gpu: return by([](const Job& job) { return std::pair{job.used.gpus, job.requested.gpus}; });
  }
  return std::partial_ordering::equivalent;
}

void scroll(Listing::List& list, std::size_t rows, std::optional<std::size_t> cursor) {
  list.shown = std::min(rows, list.size);
  if (cursor) list.top = std::min(std::max(list.top, less(*cursor + 1, list.shown)), *cursor);
  list.top = std::min(list.top, list.size - list.shown);
}

}  // namespace

void Listing::choose(Choice choice) {
  choice_ = std::move(choice);
  // Whoever sorts or filters wants to see what comes first.
  selected_.clear();
  cursor_ = running_.top = waiting_.top = 0;
  if (pool() != nullptr) arrange();
}

void Listing::take(Reading reading) {
  reading_ = std::move(reading);
  arrange();
}

SetQuery Listing::query() const {
  constexpr std::size_t step = 20;
  SetQuery query;
  query.state = SetQuery::State::kept_back;
  query.owner = choice_.user;
  query.text = choice_.text;
  if (choice_.order == Order::user) query.order = SetQuery::Order::owner;
  if (choice_.order == Order::name) query.order = SetQuery::Order::name;
  query.is_descending = choice_.is_reversed && choice_.order <= Order::name;
  query.offset = static_cast<std::uint32_t>(less(waiting_.top / step, 1) * step);
  query.limit = std::min(static_cast<std::uint32_t>((waiting_.shown / step + 3) * step), overview::most_rows);
  return query;
}

void Listing::arrange() {
  const bool was_on_a_set = !selected_.empty() && cursor_ >= running_.size;
  const std::size_t place_in_list = was_on_a_set ? cursor_ - running_.size : cursor_;

  jobs_.clear();
  for (const Job& job : pool()->running) {
    if (is_chosen(job, choice_)) jobs_.push_back(&job);
  }
  std::ranges::stable_sort(jobs_, [&](const Job* a, const Job* b) {
    return std::is_lt(choice_.is_descending() ? compare(*b, *a, choice_.order)
                                              : compare(*a, *b, choice_.order));
  });
  running_.size = jobs_.size();
  auto& sets = reading_.sets;
  waiting_.size = sets.total.value_or(reading_.query.offset + sets.rows.size() + (sets.has_more ? 1 : 0));
  // A page from before the latest choice goes, or a quick key would act on a set that the user did not mean.
  const auto choice_in = [](const SetQuery& q) {
    return std::tie(q.owner, q.text, q.order, q.is_descending);
  };
  if (choice_in(query()) != choice_in(reading_.query)) sets.rows.clear();

  const std::size_t neighbour =
      was_on_a_set ? running_.size + place_in_list : std::min(place_in_list, less(running_.size, 1));
  move_to(find_selected().value_or(neighbour));
}

std::optional<std::size_t> Listing::find_selected() const {
  for (std::size_t row = 0; row < jobs_.size(); ++row) {
    if (to_string(jobs_[row]->id) == selected_) return row;
  }
  const auto& sets = reading_.sets.rows;
  const auto found = std::ranges::find(sets, selected_, &overview::Set::label);
  if (found == sets.end()) return std::nullopt;
  return running_.size + reading_.query.offset + static_cast<std::size_t>(found - sets.begin());
}

std::vector<const overview::Node*> Listing::nodes(bool only_chosen) const {
  std::vector<const overview::Node*> nodes;
  for (const overview::Node& node : pool()->nodes) {
    const bool only_controls = pool()->is_cluster && node.total.cpus == 0 && node.is_in_contact;
    if (!only_controls && (!only_chosen || contains(node.name, choice_.text))) nodes.push_back(&node);
  }
  return nodes;
}

const overview::Set* Listing::set(std::size_t row) const {
  const std::size_t offset = reading_.query.offset;
  return row >= offset && row - offset < reading_.sets.rows.size() ? &reading_.sets.rows[row - offset]
                                                                   : nullptr;
}

void Listing::move_to(std::size_t row) {
  cursor_ = std::min(row, less(size(), 1));
  if (const Job* job = selected_job()) {
    selected_ = to_string(job->id);
  } else if (const overview::Set* set = selected_set()) {
    selected_ = set->label;
  } else {
    // A set whose page is on the way gets an id that no row has.
    selected_ = std::string{size() > 0 ? "?" : ""};
  }
}

const Job* Listing::selected_job() const { return cursor_ < running_.size ? jobs_[cursor_] : nullptr; }

const overview::Set* Listing::selected_set() const {
  return cursor_ >= running_.size ? set(cursor_ - running_.size) : nullptr;
}

void Listing::show(std::size_t running_rows, std::size_t waiting_rows) {
  const bool is_on_a_set = cursor_ >= running_.size;
  scroll(running_, running_rows, is_on_a_set ? std::nullopt : std::optional{cursor_});
  scroll(waiting_, waiting_rows, is_on_a_set ? std::optional{cursor_ - running_.size} : std::nullopt);
}

}  // namespace roost::top

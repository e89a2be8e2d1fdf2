// What clients ask of the store. Each reply is bounded, and so is the work for it: commits wait meanwhile.
#include <algorithm>
#include <array>
#include <limits>
#include <map>
#include <set>
#include <stdexcept>

#include <fmt/core.h>

#include "os/frames.h"
#include "protocol/acts.h"
#include "protocol/pages.h"
#include "protocol/ranges.h"
#include "store/columns.h"
#include "store/store.h"

namespace roost::store {
namespace {

using protocol::Stretch;

constexpr std::int64_t rows_scanned_per_page = 20'000, rows_per_page_of_runs = 1000;
constexpr std::size_t reply_bytes = std::size_t{8} << 20;
constexpr std::int64_t largest = std::numeric_limits<std::int64_t>::max();

constexpr const char* select_set =
    "SELECT info, submission FROM sets JOIN submissions USING(id) WHERE id = ?";

/// By whether they are of one set, which has an index to itself, and then by whether they go forwards.
constexpr std::array<std::array<const char*, 2>, 2> history_queries{
    {{"SELECT id, set_id, first, past_last, phase FROM history WHERE id < ?2 ORDER BY id DESC",
      "SELECT id, set_id, first, past_last, phase FROM history WHERE id > ?2 ORDER BY id"},
     {"SELECT id, set_id, first, past_last, phase FROM history WHERE set_id = ?1 AND id < ?2 ORDER BY id "
      "DESC",
      "SELECT id, set_id, first, past_last, phase FROM history WHERE set_id = ?1 AND id > ?2 ORDER BY id"}}};

/// For what cannot be left to a later page.
void check_size(std::size_t bytes) {
  if (bytes <= os::largest_frame) return;
  throw std::length_error{
      fmt::format("the answer would be over the limit of {} MiB, so ask for less", os::largest_frame >> 20)};
}

void check_count(int sets) {
  if (sets <= protocol::sets_per_page) return;
  throw std::length_error{fmt::format("one request may look up {} sets at most", protocol::sets_per_page)};
}

void add_run(protocol::RunPage& page, const Stretch& job, const protocol::Run& run) {
  if (run.slot() == 0) return;
  protocol::RunPage::Run& added = *page.add_runs();
  added.set_set(job.set());
  added.set_proc(job.first());
  added.set_phase(job.record().phase());
  added.set_node(run.node());
  added.set_started_at(run.started_at());
  added.set_ended_at(run.state().ended_at() != 0 ? run.state().ended_at() : job.record().phase_since());
  for (const protocol::Resource& resource : run.booked()) {
    if (resource.name() == "Cpus") added.set_cpus(resource.amount());
    if (resource.name() == "Memory") added.set_memory_mib(resource.amount());
    if (resource.name() != "GPUs") continue;
    *added.mutable_cards() = resource.ids();
    added.set_part(resource.part());
  }
}

}  // namespace

protocol::Sets Store::list_sets(const protocol::ListSets& request) {
  protocol::Sets found;
  std::size_t bytes = 0;
  const auto collect = [&](Rows rows) {
    while (rows.next()) {
      auto set = decode<protocol::SetInfo>(rows.bytes(0));
      check_size(bytes += rows.bytes(0).size());
      *found.add_sets() = std::move(set);
    }
  };
  const std::string& owner = request.owner();
  if (request.finished()) {
    constexpr std::uint32_t page = protocol::sets_per_page;
    collect(database_.query(
        owner.empty() ? "SELECT info FROM sets WHERE finished_at != 0 AND id < ?2 ORDER BY id DESC LIMIT ?3"
                      : "SELECT info FROM sets WHERE finished_at != 0 AND owner = ?1 AND id < ?2 "
                        "ORDER BY id DESC LIMIT ?3",
        owner, request.ids().empty() ? largest : request.ids(0),
        request.limit() == 0 ? page : std::min(request.limit(), page)));
    std::reverse(found.mutable_sets()->pointer_begin(), found.mutable_sets()->pointer_end());
  } else if (!request.ids().empty()) {
    check_count(request.ids_size());
    for (const SetId id : std::set<SetId>{request.ids().begin(), request.ids().end()}) {
      collect(database_.query("SELECT info FROM sets WHERE id = ?", id));
    }
  } else {
    collect(database_.query("SELECT info FROM sets WHERE finished_at = 0 AND ?1 IN (x'', owner) ORDER BY id",
                            owner));
  }
  return found;
}

protocol::StoredSets Store::get_submissions(const protocol::GetSubmissions& request) {
  check_count(request.ids_size());
  protocol::StoredSets found;
  std::size_t bytes = 0;
  for (const SetId id : request.ids()) {
    Rows rows = database_.query(select_set, id);
    if (!rows.next()) continue;
    bytes += rows.bytes(1).size();
    if (bytes > reply_bytes && !found.sets().empty()) break;
    protocol::StoredSet& set = *found.add_sets();
    *set.mutable_info() = decode<protocol::SetInfo>(rows.bytes(0));
    *set.mutable_submission() = decode<protocol::Submission>(rows.bytes(1));
  }
  return found;
}

protocol::JobPage Store::list_history(const protocol::ListJobs& request) {
  const bool forwards = request.oldest_first();
  const protocol::RangeSet selected{request.selection()};
  const auto [lowest, highest] = selected.bounds();
  const char* sql = history_queries[lowest == highest ? 1 : 0][forwards ? 1 : 0];

  protocol::JobPage page;
  std::size_t bytes = 0;
  const std::int64_t forgotten = single_integer(database_, "SELECT forgetting FROM pool");
  const std::int64_t from = request.has_cursor() ? column(request.cursor()) : forwards ? 0 : largest;
  std::int64_t scanned = 0;
  for (Rows rows = database_.query(sql, lowest, from); !page.has_cursor() && rows.next();) {
    if (++scanned == rows_scanned_per_page) page.set_cursor(rows.integer(0));
    const auto number = [&](int at) { return static_cast<std::uint32_t>(rows.integer(at)); };
    if (request.has_phase() && rows.integer(4) != request.phase()) continue;
    auto parts = selected.overlap({number(1), number(2), number(3)});
    if (parts.empty() || rows.integer(1) == forgotten) continue;
    if (!forwards) std::ranges::reverse(parts);
    Rows row = database_.query("SELECT stretch FROM history WHERE id = ?", rows.integer(0));
    row.next();
    check_size(bytes += parts.size() * row.bytes(0).size());
    const auto stretch = decode<Stretch>(row.bytes(0));
    for (const protocol::Range& part : parts) *page.add_stretches() = protocol::clip(stretch, part);
    if (page.stretches_size() >= protocol::stretches_per_page(request.limit()) || bytes >= reply_bytes)
      page.set_cursor(rows.integer(0));
  }
  return page;
}

protocol::RunPage Store::list_runs(const protocol::ListRuns& request) {
  protocol::RunPage page;
  protocol::ListSets sets;
  std::size_t bytes = 0;
  Rows rows =
      database_.query("SELECT id, stretch FROM history WHERE id > ? AND id < ? ORDER BY id DESC",
                      column(request.after()), request.before() == 0 ? largest : column(request.before()));
  while (page.rows() < rows_per_page_of_runs && bytes < reply_bytes) {
    page.set_is_last(!rows.next());
    if (page.is_last()) break;
    bytes += rows.bytes(1).size();
    const auto job = decode<Stretch>(rows.bytes(1));
    if (page.rows() == 0) page.set_newest_row(rows.integer(0));
    page.set_oldest_row(rows.integer(0));
    page.set_rows(page.rows() + 1);
    page.set_reached(job.record().phase_since());
    add_run(page, job, job.record().run());
    for (const protocol::Run& mate : job.record().mates()) add_run(page, job, mate);
    sets.add_ids(job.set());
  }
  if (!sets.ids().empty()) *page.mutable_sets() = std::move(*list_sets(sets).mutable_sets());
  return page;
}

std::vector<Recalled> Store::recall(const protocol::Selection& selection,
                                    std::span<const protocol::Phase> phases) {
  const protocol::RangeSet selected{selection};
  std::map<SetId, protocol::Range> spans;
  for (const protocol::Range& range : selected.ranges())
    spans.try_emplace(range.set, range).first->second.end = range.end;
  std::vector<Recalled> recalled;
  for (const auto& [id, span] : spans) {
    Rows set = database_.query(select_set, id);
    if (!set.next()) continue;
    recalled.push_back({decode_set(set)});
    for (const protocol::Phase phase : phases) {
      for (Rows rows = database_.query("SELECT id, stretch FROM history WHERE set_id = ? AND phase = ? AND "
                                       "past_last > ? AND first < ?",
                                       id, phase, span.first, span.end);
           rows.next();) {
        recalled.back().rows.push_back(
            {static_cast<std::uint64_t>(rows.integer(0)), decode<Stretch>(rows.bytes(1))});
      }
    }
  }
  return recalled;
}

std::vector<Recalled> Store::recall(const protocol::Act& retry) {
  std::vector<protocol::Phase> phases{protocol::SUCCEEDED, protocol::FAILED, protocol::CANCELLED};
  std::erase_if(phases, [&](protocol::Phase phase) { return !protocol::is_wanted(retry, phase); });
  return recall(retry.selection(), phases);
}

std::vector<Recalled> Store::outcomes(std::span<const SetId> sets) {
  protocol::Selection selection;
  for (const SetId id : sets) selection.add_ranges()->set_set(id);
  return recall(selection, std::array{protocol::FAILED, protocol::CANCELLED});
}

}  // namespace roost::store
